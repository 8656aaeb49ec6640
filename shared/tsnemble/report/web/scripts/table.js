// The selected rows, a page at a time, sorted by any column.

import { columns, ids, textOf } from "report/data.js";
import { $, count, element, fill, shortened } from "report/dom.js";
import { state, update, watch } from "report/state.js";

const PAGE = 10;
const ID = { title: "Id" };
let [rows, start, sortedBy, descending] = [[], 0, null, false];

/** Numbers that sort as the column does. Groups are coded in their natural order already. */
function keysOf(column) {
  if (column !== ID) return column.codes ?? column.values;
  if (!ID.ranks) {
    const { compare } = new Intl.Collator("en", { numeric: true });
    ID.ranks = new Uint32Array(ids.length);
    [...ids.keys()].sort((a, b) => compare(ids[a], ids[b])).forEach((row, rank) => (ID.ranks[row] = rank));
  }
  return ID.ranks;
}

function sortBy(column) {
  [sortedBy, descending, start] = [column, column === sortedBy && !descending, 0];
  const [keys, sign] = [keysOf(column), descending ? -1 : 1];
  // Missing values come last either way. The sort is in place, so the CSV is in this order too.
  rows.sort((a, b) => Number.isNaN(keys[a]) - Number.isNaN(keys[b]) || sign * (keys[a] - keys[b]) || a - b);
  show();
}

const tagFor = (tag, column) => (column.values ? `${tag}.number` : tag);
const headers = new Map([ID, ...columns].map((column) => [
  column,
  element(tagFor("th", column), element("button", { onclick: () => sortBy(column) }, column.title)),
]));
fill($("#selection thead tr"), [...headers.values()]);

function show() {
  for (const [column, header] of headers) {
    header.ariaSort = column !== sortedBy ? null : descending ? "descending" : "ascending";
  }
  const page = rows.slice(start, start + PAGE);
  fill($("#selection tbody"), page.map((row) => element(
    "tr",
    element("td", element("button.link", { title: "Ring it on the maps", onclick: () => update({ row }) }, shortened(ids[row], 80))),
    columns.map((column) => element(tagFor("td", column), shortened(textOf(column, row), 200))),
  )));
  $("#page").textContent = `${count(start + 1)} to ${count(start + page.length)} of ${count(rows.length)}`;
  $("#earlier").disabled = !start;
  $("#later").disabled = start + PAGE >= rows.length;
}

for (const [button, step] of [[$("#earlier"), -PAGE], [$("#later"), PAGE]]) {
  button.onclick = () => {
    start += step;
    show();
  };
}

watch(["selection"], () => {
  [rows, start, sortedBy] = [state.selection?.rows ?? [], 0, null];
  $("#selection").hidden = !rows.length;
  show();
});
