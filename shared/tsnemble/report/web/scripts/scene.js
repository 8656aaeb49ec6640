// One picture of a map. The large map, the small ones and a saved picture are all drawn here.

import { fadedLookOf, lookOf } from "report/colours.js";
import { size } from "report/data.js";
import { clamp } from "report/dom.js";
import { drawMarks, drawRing } from "report/marks.js";
import { Sheet } from "report/points.js";

/** `width`, `height` and `places` are in CSS pixels, each of which gets `ratio` of the canvas's. */
export function drawScene(canvas, { colouring, selection, row, theme }, { places, marks, width, height, ratio, zoom = 1 }) {
  [canvas.width, canvas.height] = [width, height].map((length) => Math.max(1, Math.round(length * ratio)));
  const side = Math.sqrt(width * height);
  const radiusFor = (rows) => clamp((0.22 * side) / Math.sqrt(rows), 0.6, 1 + side / 200);
  const radius = Math.min(radiusFor(size) * Math.sqrt(zoom), 6);

  const sheet = new Sheet(canvas.width, canvas.height, ratio, theme.paper);
  const look = lookOf(colouring, theme);
  if (selection) {
    sheet.draw(places, fadedLookOf(colouring, theme), radius);
    // A few rows among many are enlarged, or they would not be seen.
    sheet.draw(places, look, Math.max(radius, radiusFor(size / 50 + 10 * selection.rows.length)), selection.mask);
  } else sheet.draw(places, look, radius);

  const context = canvas.getContext("2d");
  context.putImageData(sheet.image, 0, 0);
  context.scale(ratio, ratio);
  if (marks) drawMarks(context, marks, width, height, theme);
  if (row !== null) drawRing(context, places.x[row], places.y[row], radius + 4, theme);
}
