// The small maps. Each draws every row of the page, and a click shows it large.

import { WHOLE, placesOf } from "report/camera.js";
import { maps } from "report/data.js";
import { $$ } from "report/dom.js";
import { drawScene } from "report/scene.js";
import { state, update, watch } from "report/state.js";

const SIDE = 120;
const panels = $$("#panels canvas");
const [visible, stale] = [new Set(), new Set()];
let timer = null;

function draw(panel) {
  const places = placesOf(maps[panels.indexOf(panel)], WHOLE, SIDE, SIDE);
  drawScene(panel, state, { places, width: SIDE, height: SIDE, ratio: 2 });
  stale.delete(panel);
  panel.ariaBusy = "false";
}

/** One at a time, and only those in sight, so that the large map never waits for them. */
function drawSoon(delay) {
  clearTimeout(timer);
  const next = [...visible].find((panel) => stale.has(panel));
  if (!next) return;
  timer = setTimeout(() => {
    draw(next);
    drawSoon(0);
  }, delay);
}

const observer = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) visible[isIntersecting ? "add" : "delete"](target);
  drawSoon(0);
}, { rootMargin: "300px" });

panels.forEach((panel, index) => {
  observer.observe(panel);
  panel.parentElement.onclick = () => update({ map: maps[index] });
});
watch(["map"], () => panels.forEach((panel, index) => (panel.parentElement.ariaPressed = maps[index] === state.map)));
watch(["colouring", "selection", "row", "theme"], () => {
  for (const panel of panels) {
    stale.add(panel);
    panel.ariaBusy = "true";
  }
  drawSoon(60);
});
addEventListener("beforeprint", () => panels.forEach(draw));
