// Each row's colour and shape, and the themes of the canvases.

import { colours, evened, size } from "report/data.js";
import { clamp, element } from "report/dom.js";
import { update } from "report/state.js";

export const LIGHT = { paper: "#ffffff", ink: "#1c2430", faded: "#e3e6ea", none: colours.none, ramp: colours.ramp };
const DARK = { paper: "#12161c", ink: "#e8ecf1", faded: "#2a313b", none: "#59626e", ramp: colours.rampOnDark };
const SHADES = 128;

const dark = matchMedia("(prefers-color-scheme: dark)");
const followSystem = () => update({ theme: dark.matches ? DARK : LIGHT });
dark.addEventListener("change", followSystem);
addEventListener("beforeprint", () => update({ theme: LIGHT }));
addEventListener("afterprint", followSystem);
followSystem();

export const channels = (hex) => [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16));

/** The colours of a scale from its low end to its high one. */
export const rampOf = (scale, theme) => (scale.reversed ? [...theme.ramp].reverse() : theme.ramp);

/** Where a value lies on a scale, from 0 to 1. */
export function placeOn(scale, value) {
  const [low, high] = [evened(scale, scale.low), evened(scale, scale.high)];
  return clamp((evened(scale, value) - low) / (high - low), 0, 1);
}

function valueAt(scale, place) {
  const even = evened(scale, scale.low) * (1 - place) + evened(scale, scale.high) * place;
  return scale.cofactor ? Math.sinh(even) * scale.cofactor : even;
}

/** The value at a place on a scale, to just the digits that tell it from one `reach` further on. */
export function textAt(scale, place, reach = 0.1) {
  const value = valueAt(scale, place);
  const unit = 10 ** Math.floor(Math.log10(valueAt(scale, place + reach) - value));
  return String(+(Math.round(value / unit) * unit).toPrecision(14));
}

/** Row i has the colour `table[tints[i]]` and the shape `shapes[tints[i]]`. */
export function lookOf(colouring, theme) {
  if (colouring.codes) {
    const table = [...colours.palette, theme.none].map(channels);
    return { tints: colouring.codes, table: Array.from(colouring.hues, (hue) => table[hue]), shapes: colouring.shapes };
  }
  colouring.tints ??= tintsOf(colouring);
  const stops = rampOf(colouring, theme).map(channels);
  const table = Array.from({ length: SHADES }, (_, shade) => between(stops, shade / (SHADES - 1)));
  return { tints: colouring.tints, table: [...table, channels(theme.none)], shapes: new Uint8Array(SHADES + 1) };
}

/** How the rows outside a selection look. A scale still shows, faintly, for comparison. */
export function fadedLookOf(colouring, theme) {
  const [look, faded] = [lookOf(colouring, theme), channels(theme.faded)];
  return { ...look, table: look.table.map((colour) => between([faded, colour], colouring.values ? 0.2 : 0)) };
}

function tintsOf(scale) {
  const tints = new Uint8Array(size);
  for (let row = 0; row < size; row++) {
    const place = placeOn(scale, scale.values[row]);
    tints[row] = Number.isNaN(place) ? SHADES : Math.round(place * (SHADES - 1));
  }
  return tints;
}

function between(stops, place) {
  const at = place * (stops.length - 1);
  const below = Math.min(Math.floor(at), stops.length - 2);
  return stops[below].map((value, i) => Math.round(value + (stops[below + 1][i] - value) * (at - below)));
}

export const colourOf = (grouping, code) => colours.palette[grouping.hues[code]] ?? colours.none;

export function swatch(grouping, code) {
  const node = element(`span.swatch.shape-${grouping.shapes[code]}`);
  node.style.background = colours.palette[grouping.hues[code]] ?? "var(--none)";
  return node;
}
