// The map as it is shown, saved with its key as a large PNG on white.

import { LIGHT, colourOf, rampOf, textAt } from "report/colours.js";
import { isSample, size, stem, totalRows } from "report/data.js";
import { $, count, element, save, shortened } from "report/dom.js";
import { placesOf } from "report/camera.js";
import { frame } from "report/map.js";
import { FONT, RELATIONS, drawRelation, marksOf } from "report/marks.js";
import { drawScene } from "report/scene.js";
import { state } from "report/state.js";

const [WIDTH, KEY_WIDTH, RATIO, LINE] = [800, 260, 3, 18]; // so the map is 2,400 pixels wide
const GLYPHS = "●▲■◆";

$("#save-picture").onclick = () => {
  const { map, colouring } = state;
  const height = Math.round((WIDTH * frame.height) / frame.width);
  const places = placesOf(map, frame.view, WIDTH, height);
  const marks = marksOf(state, places);
  const scene = element("canvas");
  drawScene(scene, { ...state, theme: LIGHT }, { places, marks, width: WIDTH, height, ratio: RATIO, zoom: frame.view.zoom });

  const picture = element("canvas", { width: (WIDTH + KEY_WIDTH) * RATIO, height: scene.height });
  const context = picture.getContext("2d");
  context.fillStyle = LIGHT.paper;
  context.fillRect(0, 0, picture.width, picture.height);
  context.drawImage(scene, 0, 0);
  context.setTransform(RATIO, 0, 0, RATIO, (WIDTH + 10) * RATIO, 30 * RATIO);
  drawKey(context, marks, height - 40);
  picture.toBlob((blob) => save(blob, [stem, map.title, colouring.title], "png"));
};

function drawKey(context, marks, height) {
  const { map, colouring, selection } = state;
  const write = (text, x, y, colour = LIGHT.ink, weight = 400) => {
    Object.assign(context, { font: `${weight} 13px ${FONT}`, fillStyle: colour, textBaseline: "middle" });
    context.fillText(text, x, y, KEY_WIDTH - 20 - x);
  };
  const relations = RELATIONS.filter((relation) => marks.lines.some(({ pair }) => pair.relation === relation));
  const notes = [
    map.title,
    selection && `In colour: ${shortened(selection.title, 28)}`,
    isSample && `A sample of ${count(size)} of ${count(totalRows)} rows`,
  ].filter(Boolean);
  const foot = height - LINE * (relations.length + notes.length + 0.5);

  write(shortened(colouring.title, 34), 0, 0, LIGHT.ink, 600);
  if (colouring.codes) drawLegend(write, colouring, Math.floor(foot / LINE) - 2);
  else drawColourBar(context, write, colouring, Math.min(240, foot - 2 * LINE));
  relations.forEach((relation, i) => {
    drawRelation(context, relation, { x: 3, y: foot + i * LINE }, { x: 33, y: foot + i * LINE }, LIGHT);
    write(relation, 44, foot + i * LINE);
  });
  notes.forEach((note, i) => write(note, 0, foot + (relations.length + i + 0.5) * LINE, "#566170"));
}

function drawLegend(write, grouping, most) {
  const { names, sizes, shapes } = grouping;
  const inColour = [...new Set(state.selection?.rows.map((row) => grouping.codes[row]) ?? names.keys())];
  const codes = inColour.sort((a, b) => sizes[b] - sizes[a]).slice(0, most).sort((a, b) => a - b);
  codes.forEach((code, i) => {
    write(GLYPHS[shapes[code]], 0, (i + 1.3) * LINE, colourOf(grouping, code));
    write(shortened(names[code], 34), 18, (i + 1.3) * LINE);
  });
  if (inColour.length > most) write(`and ${count(inColour.length - most)} smaller groups`, 18, (most + 1.3) * LINE);
}

function drawColourBar(context, write, scale, length) {
  const gradient = context.createLinearGradient(0, LINE + length, 0, LINE);
  rampOf(scale, LIGHT).forEach((colour, i, ramp) => gradient.addColorStop(i / (ramp.length - 1), colour));
  context.fillStyle = gradient;
  context.fillRect(0, LINE, 16, length);
  for (const place of [0, 0.25, 0.5, 0.75, 1]) write(textAt(scale, place, 0.05), 24, LINE + (1 - place) * length);
}
