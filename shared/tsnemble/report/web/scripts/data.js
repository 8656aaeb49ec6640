// What the page holds, unpacked. See payload.py, and packing.py for the format of the numbers.

import { $ } from "report/dom.js";

async function unpack({ base64, bytes, type, first, step, missing }) {
  const text = atob(base64);
  const deflated = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) deflated[i] = text.charCodeAt(i);
  const stream = new Response(deflated).body.pipeThrough(new DecompressionStream("deflate"));
  const planes = new Uint8Array(await new Response(stream).arrayBuffer());

  const length = planes.length / bytes;
  const interleaved = new Uint8Array(planes.length);
  for (let byte = 0; byte < bytes; byte++) {
    for (let i = 0; i < length; i++) interleaved[i * bytes + byte] = planes[byte * length + i];
  }
  const stored = new globalThis[`${type}Array`](interleaved.buffer);
  if (step === undefined) return stored;
  const values = new Float32Array(length);
  for (let i = 0; i < length; i++) values[i] = stored[i] === missing ? NaN : (first + stored[i]) * step;
  return values;
}

const pending = [];
const payload = JSON.parse($("#payload").textContent);
(function unpackAll(holder) {
  for (const [key, value] of Object.entries(holder)) {
    if (value?.base64) pending.push(unpack(value).then((array) => (holder[key] = array)));
    else if (value instanceof Object && typeof value[0] !== "string") unpackAll(value);
  }
})(payload);
await Promise.all(pending);

/** A colouring has `codes` and `names` if it groups the rows, and `values` if it measures them. */
export const { stem, totalRows, repeats, ids, weights, maps, colourings, colours } = payload;
export const size = ids.length;
export const isSample = size < totalRows;
export const groupings = colourings.filter((colouring) => colouring.codes);
export const colouringOf = (key) => colourings.find((colouring) => colouring.key === key);
export const firstColouring = colouringOf(payload.colourBy);

/** The columns of embedding.csv. The features that came by themselves are too many for a table. */
export const columns = colourings.filter((colouring) => colouring.kind !== "Features");

/** A row's value in a column, to the digits that its array holds. */
export function textOf({ codes, names, values }, row) {
  if (codes) return names[codes[row]];
  if (Number.isNaN(values[row])) return "";
  return String(values instanceof Float32Array && values[row] % 1 ? +values[row].toPrecision(7) : values[row]);
}

/** Long-tailed values are coloured and compared on an arcsinh scale. */
export const evened = ({ cofactor }, value) => (cofactor ? Math.asinh(value / cofactor) : value);
