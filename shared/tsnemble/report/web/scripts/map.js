// The large map: its view, and its moves from one map or view to the next.

import { WHOLE, placesOf } from "report/camera.js";
import { size } from "report/data.js";
import { $, clamp } from "report/dom.js";
import { marksOf } from "report/marks.js";
import { drawScene } from "report/scene.js";
import { state, watch } from "report/state.js";

const MOVE_MS = 600;
const MOST_ZOOM = 200;
const RATIO = 2; // pixels to a CSS pixel on any screen, for round points and a sharp print

export const canvas = $("#map");
/** What is on the canvas now. */
export const frame = { view: WHOLE, width: 0, height: 0, places: null, marks: null };
let target = null; // where the points are going
let move = null; // where they came from, and when
let requested = false;

/** Go to the state's map, with these changes to the view. */
export function look(changes = {}, smoothly = false) {
  const moves = smoothly && frame.places && !matchMedia("(prefers-reduced-motion: reduce)").matches;
  move = moves ? { from: frame.places, began: performance.now() } : null;
  frame.view = { ...frame.view, ...changes };
  target = placesOf(state.map, frame.view, frame.width, frame.height);
  redraw();
}

export const showWhole = () => look({ zoom: 1, x: 0, y: 0 }, true);

/** Zoom by a factor, keeping the place (x, y) where it is. */
export function zoomBy(factor, x = frame.width / 2, y = frame.height / 2) {
  const { view, width, height } = frame;
  const zoom = clamp(view.zoom * factor, 1, MOST_ZOOM);
  const change = 1 / view.zoom - 1 / zoom;
  look(zoom > 1 ? { zoom, x: view.x + (x / width - 0.5) * change, y: view.y + (y / height - 0.5) * change } : { zoom, x: 0, y: 0 });
}

export function moveBy(dx, dy) {
  const { view, width, height } = frame;
  const within = (centre) => clamp(centre, -0.5, 0.5);
  look({ x: within(view.x - dx / width / view.zoom), y: within(view.y - dy / height / view.zoom) });
}

/** If most of these rows are out of view, centre on them, and zoom out until they fit. */
function reveal(rows) {
  const { view, width, height } = frame;
  const inView = (row) => target.x[row] > 0 && target.x[row] < width && target.y[row] > 0 && target.y[row] < height;
  if (2 * rows.filter(inView).length >= rows.length) return;
  const [across, down] = [[target.x, width], [target.y, height]].map(([places, length]) => {
    const low = rows.reduce((least, row) => Math.min(least, places[row]), Infinity);
    const high = rows.reduce((most, row) => Math.max(most, places[row]), -Infinity);
    return { shift: ((low + high) / 2 / length - 0.5) / view.zoom, fit: (0.9 * length) / (high - low) };
  });
  const zoom = view.zoom * Math.min(1, across.fit, down.fit);
  look(zoom > 1 ? { zoom, x: view.x + across.shift, y: view.y + down.shift } : { zoom: 1, x: 0, y: 0 }, true);
}

function redraw() {
  canvas.ariaBusy = "true";
  if (!requested) requestAnimationFrame(draw);
  requested = true;
}

function draw() {
  requested = false;
  const elapsed = move ? (performance.now() - move.began) / MOVE_MS : 1;
  frame.places = elapsed < 1 ? between(move.from, target, elapsed * elapsed * (3 - 2 * elapsed)) : target;
  frame.marks = marksOf(state, frame.places);
  drawScene(canvas, state, { ...frame, zoom: frame.view.zoom, ratio: RATIO });
  if (elapsed < 1) return redraw();
  canvas.ariaBusy = "false";
  document.body.dataset.drawn = "";
}

function between(from, to, share) {
  const [x, y] = [new Float32Array(size), new Float32Array(size)];
  for (let row = 0; row < size; row++) {
    x[row] = from.x[row] + (to.x[row] - from.x[row]) * share;
    y[row] = from.y[row] + (to.y[row] - from.y[row]) * share;
  }
  return { x, y };
}

function fit() {
  // On paper the picture is only scaled, so that all of it is there.
  if (frame.width && matchMedia("print").matches) return;
  Object.assign(frame, { width: canvas.clientWidth, height: canvas.clientHeight });
  look();
}

fit();
new ResizeObserver(fit).observe(canvas);
watch(["map"], () => look({}, true));
watch(["map", "selection", "row"], () => reveal(state.row === null ? (state.selection?.rows ?? []) : [state.row]));
watch(["colouring", "selection", "row", "names", "relations"], redraw);
watch(["theme"], draw); // at once, since printing waits for no frame
