// What the reader has chosen. Each part of the page watches the keys that it shows.

import { firstColouring, isSample, maps, size, weights } from "report/data.js";

export const state = {
  map: maps[0],
  colouring: firstColouring,
  selection: null,
  row: null, // the one that is ringed on every map
  names: true,
  relations: true,
  theme: null,
};
const watchers = [];

/** Call `show` now, and whenever one of these keys changes. */
export function watch(keys, show) {
  watchers.push({ keys, show });
  show();
}

export function update(changes) {
  Object.assign(state, changes);
  for (const { keys, show } of watchers) if (keys.some((key) => key in changes)) show();
}

/**
 * Select the rows that pass `test`. `about` has the `title`, and may hold the `grouping` and
 * `codes`, the `pair` or the `range` that was chosen. `total` counts the rows of the whole data.
 */
export function select(test, about, changes = {}) {
  const mask = new Uint8Array(size);
  const rows = [];
  let total = 0;
  for (let row = 0; row < size; row++) {
    if (!test(row)) continue;
    mask[row] = 1;
    rows.push(row);
    total += weights[row];
  }
  const selection = { mask, rows, total, estimated: isSample, ...about };
  selection.isSample = selection.estimated || rows.length < selection.total;
  update({ selection, row: null, ...changes });
}

/** Whole groups, whose size is known even if the page holds a sample. */
export function selectGroups(grouping, codes, about = {}) {
  if (!codes.length) return clear();
  const chosen = new Uint8Array(grouping.names.length);
  for (const code of codes) chosen[code] = 1;
  const title = codes.length > 2 ? `${codes.length} groups` : codes.map((code) => nounOf(grouping, code)).join(" and ");
  const total = codes.reduce((sum, code) => sum + grouping.sizes[code], 0);
  select((row) => chosen[grouping.codes[row]], { title, total, estimated: false, grouping, codes, ...about });
}

export const selectPair = (grouping, pair) => selectGroups(grouping, [pair.a, pair.b], { pair });
export const clear = () => update({ selection: null, row: null });

/** A bare number would get lost among the counts. */
export function nounOf({ names, found }, code) {
  return /\p{L}/u.test(names[code]) ? names[code] : `${found ? "cluster" : "group"} ${names[code]}`;
}
