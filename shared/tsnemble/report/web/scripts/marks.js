// What is drawn over the points: the groups' names, and the relations between them.

import { colourOf } from "report/colours.js";
import { shortened } from "report/dom.js";

export const FONT = 'system-ui, "Segoe UI", Helvetica, Arial, sans-serif';
export const RELATIONS = ["mixed", "continuum", "valley", "gap"]; // the most open first

// The more open a border, the more solid its line.
const LINES = {
  mixed: { width: 6, dash: [], hollow: true },
  continuum: { width: 4, dash: [] },
  valley: { width: 2, dash: [7, 5] },
  gap: { width: 1, dash: [1, 4], barred: true },
};

/** The names and the lines for this state, each with its place. */
export function marksOf({ colouring, selection, names, relations }, { x, y }) {
  const { centres = [], named = [], pairs = [] } = colouring;
  const places = new Map(centres.map(([code, row]) => [code, { x: x[row], y: y[row], colour: colourOf(colouring, code) }]));
  const chosen = selection?.grouping === colouring ? selection.codes : [];
  const placed = pairs.filter(({ a, b }) => places.has(a) && places.has(b));
  let shown = relations ? spanning(colouring, placed, places) : [];
  if (selection?.pair) shown = placed.filter((pair) => pair === selection.pair);
  else if (relations && chosen.length) shown = placed.filter(({ a, b }) => chosen.includes(a) || chosen.includes(b));
  const written = names ? [...named].sort((a, b) => chosen.includes(b) - chosen.includes(a)) : [];
  return {
    lines: shown.map((pair) => ({ pair, from: places.get(pair.a), to: places.get(pair.b) })),
    names: written.map((code) => ({ text: shortened(colouring.names[code], 26), ...places.get(code) })),
  };
}

/**
 * A line for every pair would bury the map. These are the fewest that link the same groups, by
 * Kruskal's algorithm with the most open borders first. So a chain of continua is never left out.
 */
function spanning(grouping, pairs, places) {
  if (grouping.spanning) return grouping.spanning; // the same on every map, so that it can be followed
  const length = ({ a, b }) => Math.hypot(places.get(a).x - places.get(b).x, places.get(a).y - places.get(b).y);
  const rank = (pair) => RELATIONS.indexOf(pair.relation);
  const parents = new Map();
  const root = (code) => (parents.has(code) ? root(parents.get(code)) : code);
  return (grouping.spanning = pairs
    .sort((p, q) => rank(p) - rank(q) || length(p) - length(q))
    .filter(({ a, b }) => root(a) !== root(b) && parents.set(root(a), root(b))));
}

export function drawRelation(context, relation, from, to, theme) {
  const { width, dash, hollow, barred } = LINES[relation];
  const stroke = (points, colour, lineWidth, dashes = []) => {
    Object.assign(context, { strokeStyle: colour, lineWidth, lineCap: dashes.length ? "butt" : "round" });
    context.setLineDash(dashes);
    context.beginPath();
    for (const { x, y } of points) context.lineTo(x, y);
    context.stroke();
  };
  stroke([from, to], `${theme.paper}b0`, width + 2, dash);
  stroke([from, to], theme.ink, width, dash);
  if (hollow) stroke([from, to], theme.paper, width - 3);
  if (!barred) return;
  const angle = Math.atan2(to.y - from.y, to.x - from.x);
  const beside = (along, aside) => ({
    x: (from.x + to.x) / 2 + along * Math.cos(angle) - aside * Math.sin(angle),
    y: (from.y + to.y) / 2 + along * Math.sin(angle) + aside * Math.cos(angle),
  });
  for (const along of [-2.5, 2.5]) stroke([beside(along, -6), beside(along, 6)], theme.ink, 1.5);
}

export function drawMarks(context, { lines, names }, width, height, theme) {
  for (const { pair, from, to } of lines) drawRelation(context, pair.relation, from, to, theme);
  context.setLineDash([]);
  for (const { x, y, colour } of lines.flatMap(({ from, to }) => [from, to])) {
    context.beginPath();
    context.arc(x, y, 2.5, 0, 2 * Math.PI);
    Object.assign(context, { fillStyle: colour, strokeStyle: theme.ink, lineWidth: 1.2 }).fill();
    context.stroke();
  }

  Object.assign(context, { font: `600 ${width < 500 ? 11 : 13}px ${FONT}`, textAlign: "center" });
  const written = [];
  let room = 2 * width; // for all of the names end to end, or long ones would bury the map
  for (const { text, x, y } of names) {
    if (x < 0 || x > width || y < 0 || y > height || room < 0) continue;
    const half = context.measureText(text).width / 2 + 3;
    const centre = Math.min(Math.max(x, half), width - half);
    const isFree = (base) => written.every((o) => Math.abs(o.base - base) > 16 || Math.abs(o.centre - centre) > o.half + half);
    const base = [y - 9, y + 19].find(isFree); // a name that would cover another waits for a zoom
    if (base === undefined) continue;
    room -= 2 * half;
    written.push({ centre, base, half });
    context.beginPath();
    context.roundRect(centre - half, base - 12, 2 * half, 16, 4);
    Object.assign(context, { fillStyle: `${theme.paper}d0` }).fill();
    Object.assign(context, { fillStyle: theme.ink }).fillText(text, centre, base);
  }
}

export function drawRing(context, x, y, radius, theme) {
  context.beginPath();
  context.arc(x, y, radius, 0, 2 * Math.PI);
  for (const [strokeStyle, lineWidth] of [[theme.paper, 4], [theme.ink, 2]]) {
    Object.assign(context, { strokeStyle, lineWidth }).stroke();
  }
}

/** The pair whose line passes within `reach` of a place, away from the line's ends. */
export function pairAt({ lines }, x, y, reach) {
  return lines.find(({ from, to }) => {
    const [dx, dy] = [to.x - from.x, to.y - from.y];
    const along = ((x - from.x) * dx + (y - from.y) * dy) / (dx * dx + dy * dy);
    return along > 0.15 && along < 0.85 && Math.hypot(from.x + along * dx - x, from.y + along * dy - y) <= reach;
  })?.pair;
}
