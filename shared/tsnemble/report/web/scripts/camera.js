// From a map's coordinates to places on a canvas.

import { size } from "report/data.js";

/** `x` and `y` are the centre of the view, in shares of the canvas as it is with no zoom. */
export const WHOLE = { zoom: 1, x: 0, y: 0, turn: 30, tilt: 20 };

export function placesOf(map, view, width, height) {
  const { across, up, halfWidth, halfHeight, centre } = flattened(map, view);
  const margin = 4 + 0.03 * Math.min(width, height);
  const fit = Math.min((width / 2 - margin) / halfWidth, (height / 2 - margin) / halfHeight);
  const scale = view.zoom * (Number.isFinite(fit) ? fit : 1);
  const left = width * (0.5 - view.x * view.zoom);
  const top = height * (0.5 - view.y * view.zoom);
  const [x, y] = [new Float32Array(size), new Float32Array(size)];
  for (let row = 0; row < size; row++) {
    x[row] = left + (across[row] - centre[0]) * scale;
    y[row] = top - (up[row] - centre[1]) * scale;
  }
  return { x, y };
}

function flattened(map, { turn, tilt }) {
  map.bounds ??= map.axes.map(boundsOf);
  const centre = map.bounds.map(([low, high]) => (low + high) / 2);
  const halves = map.bounds.map(([low, high]) => (high - low) / 2);
  const [first, second, third] = map.axes;
  if (!second) {
    // Spread out at random, or the points would hide each other.
    map.heights ??= first.map((_, row) => ((Math.sin(row * 12.9898) * 43758.5453) % 1) * halves[0] * 0.2);
    return { across: first, up: map.heights, halfWidth: halves[0], halfHeight: halves[0] * 0.2, centre: [centre[0], 0] };
  }
  if (!third) return { across: first, up: second, halfWidth: halves[0], halfHeight: halves[1], centre };

  const [[sinTurn, cosTurn], [sinTilt, cosTilt]] = [turn, tilt].map((degrees) =>
    [Math.sin, Math.cos].map((f) => f((degrees * Math.PI) / 180)));
  const [across, up] = [new Float32Array(size), new Float32Array(size)];
  let furthest = 0; // the same at every angle, so the map keeps its size as it turns
  for (let row = 0; row < size; row++) {
    const [a, b, c] = [first[row] - centre[0], second[row] - centre[1], third[row] - centre[2]];
    across[row] = a * cosTurn - b * sinTurn;
    up[row] = c * cosTilt + (a * sinTurn + b * cosTurn) * sinTilt;
    furthest = Math.max(furthest, a * a + b * b + c * c);
  }
  return { across, up, halfWidth: Math.sqrt(furthest), halfHeight: Math.sqrt(furthest), centre: [0, 0] };
}

function boundsOf(values) {
  let [low, high] = [Infinity, -Infinity];
  for (const value of values) {
    if (value < low) low = value;
    if (value > high) high = value;
  }
  return [low, high];
}
