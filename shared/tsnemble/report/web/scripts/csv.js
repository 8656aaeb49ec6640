// The selection as a CSV file, under the rules of csv_export.py: users' text stays text.

import { columns, ids, maps, stem, textOf, weights } from "report/data.js";
import { save } from "report/dom.js";

// A spreadsheet runs a cell that starts with one of these, even after spaces or inside quotes.
const FORMULA = /^(\s*[=+\-@＝＋－＠]|[\t\r\n])/;
const NUMBER = /^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$/;

function field(text) {
  // Where the list separator is a semicolon or a tab, a cell also starts after each of them.
  let safe = text.replace(/([;\t\r\n])([ "]*[=+\-@])/g, "$1'$2");
  if (FORMULA.test(text) && !NUMBER.test(text)) safe = `'${safe}`;
  return /[",;\t\r\n]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}

/** A sample says so in its name, and in a column of how many rows each one stands for. */
export function saveSelection({ rows, title, isSample }) {
  const cellOf = (column, row) => (column.codes && column.codes[row] === column.none ? (column.found ? "-1" : "") : textOf(column, row));
  const cells = [
    ["id", (row) => ids[row]],
    ...maps[0].axes.map((axis, i) => ["xyz"[i], (row) => String(+axis[row].toPrecision(5))]),
    ...columns.map((column) => [column.header, (row) => cellOf(column, row)]),
    ...(isSample ? [["sample_weight", (row) => String(+weights[row].toPrecision(6))]] : []),
  ];
  const lines = [cells.map(([name]) => name), ...rows.map((row) => cells.map(([, cell]) => cell(row)))];
  const text = lines.map((line) => `${line.map(field).join(",")}\n`).join("");
  save(new Blob([text], { type: "text/csv" }), [stem, title, isSample ? `sample of ${rows.length} rows` : ""], "csv");
}
