// The mouse, fingers and keys on the large map. The wheel and a swipe are left to scroll the page.

import { columns, ids, size, textOf } from "report/data.js";
import { $, $$, clamp, element, fill, shortened } from "report/dom.js";
import { canvas, frame, moveBy, showWhole, zoomBy } from "report/map.js";
import { pairAt } from "report/marks.js";
import { clear, nounOf, select, selectPair, state, update } from "report/state.js";

const [outline, tooltip] = [$("#lasso polygon"), $("#tooltip")];
const LEAST_DRAG = 5; // pixels; a shorter one is a click
let tool = null; // with none, a mouse draws a lasso and a finger scrolls
let path = null; // of the pointer, while it is down

function chooseTool(name) {
  canvas.dataset.tool = (tool = name) ?? "";
  for (const button of $$("button[data-tool]")) button.ariaPressed = button.dataset.tool === tool;
}
for (const button of $$("button[data-tool]")) {
  button.onclick = () => chooseTool(button.dataset.tool === tool ? null : button.dataset.tool);
}
chooseTool(matchMedia("(any-pointer: coarse)").matches ? null : "lasso");

function placeOf({ clientX, clientY }) {
  const { left, top } = canvas.getBoundingClientRect();
  return [clientX - left, clientY - top];
}

canvas.onpointerdown = (event) => {
  if (!event.isPrimary || event.button > 1) return;
  canvas.setPointerCapture(event.pointerId);
  path = { points: [placeOf(event)], moves: tool === "move" || event.button === 1 || event.altKey, dragged: false };
};

canvas.onpointermove = (event) => {
  const [x, y] = placeOf(event);
  if (!path) return hover(x, y);
  if (!event.isPrimary) return;
  const [first, last] = [path.points[0], path.points.at(-1)];
  path.dragged ||= Math.hypot(x - first[0], y - first[1]) > LEAST_DRAG;
  if (!path.dragged) return;
  tooltip.hidden = true;
  path.points.push([x, y]);
  if (path.moves) moveBy(x - last[0], y - last[1]);
  else outline.setAttribute("points", path.points.join(" "));
};

canvas.onpointerup = (event) => {
  if (!path || !event.isPrimary) return;
  if (!path.dragged) pick(...path.points[0], event.pointerType === "touch" ? 2 : 1);
  else if (!path.moves) lasso(path.points, event.shiftKey ? state.selection?.mask : null);
};
canvas.onlostpointercapture = () => {
  path = null;
  outline.removeAttribute("points");
};
canvas.onpointerleave = () => (tooltip.hidden = true);
canvas.ondblclick = (event) => zoomBy(2, ...placeOf(event));

// A pinch on a trackpad also comes as the wheel with Ctrl.
canvas.addEventListener("wheel", (event) => {
  if (!event.ctrlKey && !event.metaKey) return;
  event.preventDefault();
  zoomBy(Math.exp(-clamp(event.deltaY, -30, 30) / 100), ...placeOf(event));
}, { passive: false });

const KEYS = {
  "+": () => zoomBy(1.5),
  "=": () => zoomBy(1.5),
  "-": () => zoomBy(1 / 1.5),
  0: showWhole,
  ArrowLeft: () => moveBy(60, 0),
  ArrowRight: () => moveBy(-60, 0),
  ArrowUp: () => moveBy(0, 60),
  ArrowDown: () => moveBy(0, -60),
};
canvas.onkeydown = (event) => {
  const scrolls = event.key.startsWith("Arrow") && frame.view.zoom === 1;
  if (!KEYS[event.key] || scrolls || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  KEYS[event.key]();
};
for (const button of $$("button[data-press]")) button.onclick = KEYS[button.dataset.press];
addEventListener("keydown", (event) => event.key === "Escape" && clear());

/** The outline is filled on a spare canvas, so that each row costs one look-up. */
function lasso(points, earlier) {
  const { width, height, places } = frame;
  const context = element("canvas", { width, height }).getContext("2d", { willReadFrequently: true });
  for (const point of points) context.lineTo(...point);
  context.fill();
  const pixels = context.getImageData(0, 0, width, height).data;
  const inside = (x, y) => x >= 0 && x < width && pixels[4 * (Math.floor(y) * width + Math.floor(x)) + 3] > 127;
  select((row) => earlier?.[row] || inside(places.x[row], places.y[row]), { title: "Lasso" });
}

/** A pair or a row. `slack` widens the reach, for a finger. */
function thingAt(x, y, slack = 1) {
  const pair = pairAt(frame.marks, x, y, 4 * slack);
  let [row, least] = [null, (12 * slack) ** 2];
  for (let other = 0; other < size && !pair; other++) {
    const squared = (frame.places.x[other] - x) ** 2 + (frame.places.y[other] - y) ** 2;
    if (squared < least) [row, least] = [other, squared];
  }
  return { pair, row };
}

function pick(x, y, slack) {
  const { pair, row } = thingAt(x, y, slack);
  if (pair) selectPair(state.colouring, pair);
  else if (row === null) clear();
  else update({ row });
}

function hover(x, y) {
  const { pair, row } = thingAt(x, y);
  const { colouring } = state;
  tooltip.hidden = !pair && row === null;
  if (tooltip.hidden) return;
  if (pair) {
    const between = [pair.a, pair.b].map((code) => shortened(nounOf(colouring, code), 50)).join(" and ");
    fill(tooltip, element("b", pair.relation), element("div", between), element("div.quiet", "Click for the evidence."));
  } else {
    const shown = new Set([colouring, ...columns.filter(({ kind }) => kind === "Labels" || kind === "Shown").slice(0, 5)]);
    const lines = [...shown].map((column) => element("div", `${column.title}: ${shortened(textOf(column, row), 120)}`));
    fill(tooltip, element("b", shortened(ids[row], 120)), lines);
  }
  const beside = (at, length, room) => Math.max(0, at + 14 + length < room ? at + 14 : at - 14 - length);
  tooltip.style.translate = `${beside(x, tooltip.offsetWidth, frame.width)}px ${beside(y, tooltip.offsetHeight, frame.height)}px`;
}
