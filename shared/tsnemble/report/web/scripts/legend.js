// The key to a grouping. Each entry selects its group.

import { swatch } from "report/colours.js";
import { $, $$, count, element, fill } from "report/dom.js";
import { drawRelation } from "report/marks.js";
import { selectGroups, state, watch } from "report/state.js";

const MOST_LISTED = 300; // at once; the filter reaches the others
const FILTER_FROM = 16;
const [legend, filter] = [$("#legend"), $("#filter")];

const chosenCodes = () => (state.selection?.grouping === state.colouring ? state.selection.codes : []);

function choose(code, adding) {
  const chosen = chosenCodes();
  if (adding) selectGroups(state.colouring, chosen.includes(code) ? chosen.filter((c) => c !== code) : [...chosen, code]);
  else selectGroups(state.colouring, chosen.length === 1 && chosen[0] === code ? [] : [code]);
}

function list() {
  const grouping = state.colouring;
  const { names = [], sizes } = grouping;
  const wanted = filter.value.trim().toLowerCase();
  const codes = [...names.keys()].filter((code) => names[code].toLowerCase().includes(wanted));
  const listed = [...codes].sort((a, b) => sizes[b] - sizes[a]).slice(0, MOST_LISTED).sort((a, b) => a - b);
  const entries = listed.map((code) => element(
    "button",
    { value: code, onclick: (event) => choose(code, event.shiftKey || event.ctrlKey || event.metaKey) },
    swatch(grouping, code), element("span.name", names[code]), element("span.quiet", count(sizes[code])),
  ));
  const more = codes.length - listed.length;
  fill(legend, entries, more && element("p.quiet", `and ${count(more)} smaller, which the filter finds`));
  legend.classList.toggle("short", names.length > 8 && names.every((name) => name.length < 11));
  markChosen();
}

function markChosen() {
  for (const entry of $$("#legend button")) entry.ariaPressed = chosenCodes().includes(+entry.value);
}

filter.oninput = list;
watch(["selection"], markChosen);
watch(["colouring"], () => {
  const { names = [], named = [], pairs = [] } = state.colouring;
  Object.assign(filter, { value: "", hidden: names.length < FILTER_FROM, placeholder: `Filter ${count(names.length)} groups` });
  legend.hidden = !names.length;
  $("#naming").hidden = !named.length;
  $("#relating").hidden = !pairs.length;
  list();
});

watch(["colouring", "theme"], () => {
  for (const sample of $$("#relating canvas")) {
    const { relation } = sample.dataset;
    sample.parentElement.hidden = !state.colouring.pairs?.some((pair) => pair.relation === relation);
    const context = Object.assign(sample, { width: 72, height: 32 }).getContext("2d");
    context.scale(2, 2);
    drawRelation(context, relation, { x: 4, y: 8 }, { x: 32, y: 8 }, state.theme);
  }
});
