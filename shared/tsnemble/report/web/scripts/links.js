// The names in the lists under the map lead back to it.

import { swatch } from "report/colours.js";
import { colouringOf, maps } from "report/data.js";
import { $, $$ } from "report/dom.js";
import { selectGroups, selectPair, update } from "report/state.js";

function leadToMap(button, act) {
  button.onclick = () => {
    act();
    $("#explorer").scrollIntoView();
  };
}

for (const button of $$("button[data-codes]")) {
  const grouping = colouringOf(button.dataset.grouping);
  const codes = button.dataset.codes.split(" ").map((code) => grouping?.fullCodes.indexOf(+code) ?? -1);
  button.disabled = codes.includes(-1);
  if (button.disabled) continue;
  if (codes.length === 1) button.prepend(swatch(grouping, codes[0]));
  leadToMap(button, () => {
    const pair = grouping.pairs?.find(({ a, b }) => a === codes[0] && b === codes[1]);
    update({ colouring: grouping });
    if (pair) selectPair(grouping, pair);
    else selectGroups(grouping, codes);
  });
}

for (const button of $$("button[data-map]")) leadToMap(button, () => update({ map: maps[button.dataset.map] }));

for (const button of $$("button.unfold")) button.onclick = () => button.closest(".folded").classList.remove("folded");
