// Beside the map: the ringed row, the evidence on a group or a pair, and what the selection holds.

import { colourOf, swatch } from "report/colours.js";
import { saveSelection } from "report/csv.js";
import { columns, groupings, ids, isSample, repeats, textOf, totalRows } from "report/data.js";
import { $, $$, count, counted, element, fill, percent, shortened } from "report/dom.js";
import { clear, nounOf, selectPair, state, update, watch } from "report/state.js";
import { effects, features, makeUp, meanOf } from "report/statistics.js";

const MOST_GROUPS = 5;
const [MOST_HIGHER, MOST_LOWER, LEAST_EFFECT] = [6, 3, 0.3];
const MEANINGS = {
  gap: "Next to nothing lies between the two in the data.",
  valley: "They are separate modes in the data, with some rows between them.",
  continuum: "No border was detected in the data, at this number of rows.",
  mixed: "Their rows lie among each other in the data.",
};

const badge = (name) => element(`span.verdict.${name}`, name);
const part = (title, ...children) => element("div.part", element("h4", title), ...children);

function bar(share, colour) {
  const node = element("span.bar", element("i"));
  Object.assign(node.firstChild.style, { width: `${100 * share}%`, background: colour });
  return node;
}

function heading({ title, total, estimated, rows, isSample: partial }) {
  const absent = `No rows.${isSample ? " This page holds a sample; embedding.csv has every row." : ""}`;
  const size = `${estimated ? "about " : ""}${counted(total, "row")}, ${percent(total / totalRows)} of all`;
  return [
    element("h3", shortened(title, 120)),
    element("p", { id: "count" }, rows.length ? size : absent),
    rows.length && partial && element("p.quiet", `This page has a sample of ${count(rows.length)} of them, which is what it lists and saves.`),
    element(
      "p.actions",
      rows.length && element("button", { onclick: () => saveSelection(state.selection) }, partial ? "Save the sample as CSV" : "Save as CSV"),
      element("button", { onclick: clear }, "Clear"),
    ),
  ];
}

function pairEvidence({ relation, p, support }) {
  const maps = repeats > 1 ? `${Math.round(support * repeats)} of ${repeats} repeats show` : `The map ${support ? "shows" : "does not show"}`;
  return part(
    "Evidence",
    element("p", badge(relation), ` ${MEANINGS[relation]}`),
    element("p", p ? `The adjusted p-value of a border is ${p}.` : "The clusters were chosen by this test, so it has no p-value."),
    element("p", `${maps} the two as separate.`),
  );
}

/** The verdict and the markers are those of the group's entry further down the page. */
function groupEvidence(grouping, code) {
  const entry = $$(".group").find(({ dataset }) => dataset.key === grouping.key && +dataset.code === grouping.fullCodes[code]);
  const neighbours = (grouping.pairs ?? []).filter(({ a, b }) => a === code || b === code).map((pair) => {
    const other = pair.a === code ? pair.b : pair.a;
    const onclick = () => selectPair(grouping, pair);
    return element("button.line", { onclick }, swatch(grouping, other), element("span.name", grouping.names[other]), badge(pair.relation));
  });
  return [
    entry && part("Verdict", [...entry.querySelectorAll(".sentence, .markers")].map((node) => node.cloneNode(true))),
    neighbours.length && part("Neighbours in the data", neighbours),
  ];
}

function makeUpBy(grouping, rows) {
  const groups = makeUp(grouping, rows);
  const lines = groups.slice(0, MOST_GROUPS).map(({ code, share }) =>
    element("div.line", element("span.name", grouping.names[code]), bar(share, colourOf(grouping, code)), element("span.figure", percent(share))));
  const more = groups.length - lines.length;
  return part(`Make-up by ${grouping.title}`, lines, more && element("p.quiet", `and ${counted(more, "other")}`));
}

function distinctive({ rows, pair, grouping }) {
  if (!features.length) return !grouping && part("Distinctive features", element("p.quiet", "This page holds no features. Name some with --show."));
  const of = (code) => rows.filter((row) => grouping.codes[row] === code);
  const ranked = pair ? effects(of(pair.a), of(pair.b)) : effects(rows);
  const strong = [
    ...ranked.filter(({ effect }) => effect >= LEAST_EFFECT).slice(0, MOST_HIGHER),
    ...ranked.filter(({ effect }) => effect <= -LEAST_EFFECT).slice(-MOST_LOWER),
  ];
  const largest = Math.max(2, ...strong.map(({ effect }) => Math.abs(effect)));
  const lines = strong.map(({ feature, effect }) => element(
    "button.line",
    { title: "Colour the map by it", onclick: () => update({ colouring: feature }) },
    element("span.name", feature.title),
    bar(Math.abs(effect) / largest, effect > 0 ? "var(--accent)" : "var(--none)"),
    element("span.figure", `${effect > 0 ? "+" : "−"}${Math.abs(effect).toFixed(1)}`),
  ));
  const against = pair ? `${nounOf(grouping, pair.a)} against ${nounOf(grouping, pair.b)}` : "the selection against the rest";
  const note = `Cohen’s d of ${against}, among the ${counted(features.length, "feature")} in this page.`;
  return part("Distinctive features", lines.length ? lines : element("p", "None differs much."), element("p.quiet", note));
}

function means(rows) {
  const lines = columns.filter(({ kind }) => kind === "Measures").map((scale) =>
    element("div.line", element("span.name", scale.title), element("span.figure", meanOf(scale, rows).toFixed(2))));
  return part("Means", lines);
}

watch(["selection", "colouring"], () => {
  const { selection, colouring } = state;
  $("#hint").hidden = Boolean(selection);
  if (!selection?.rows.length) return fill($("#summary"), selection && heading(selection));
  const { rows, grouping, codes, pair } = selection;
  const telling = groupings.filter((other) => other === colouring || other.kind === "Labels" || other.key === "cluster");
  fill(
    $("#summary"),
    heading(selection),
    pair ? pairEvidence(pair) : codes?.length === 1 && groupEvidence(grouping, codes[0]),
    telling.filter((other) => other !== grouping).map((other) => makeUpBy(other, rows)),
    distinctive(selection),
    means(rows),
  );
});
watch(["selection"], () => $("#summary").parentElement.scrollTo(0, 0));

watch(["row", "colouring"], () => {
  const { row, colouring } = state;
  const shown = row === null ? [] : [...new Set([colouring, ...columns])].slice(0, 12);
  const facts = shown.map((column) => element("span", element("span.quiet", `${column.title} `), textOf(column, row) || "–"));
  fill($("#picked"), row !== null && element("b", ids[row]), facts);
});
