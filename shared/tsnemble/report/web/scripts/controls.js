// The choices above the map: which map, which colours, and the search.

import { colouringOf, colourings, groupings, ids, maps } from "report/data.js";
import { $, $$, element } from "report/dom.js";
import { look } from "report/map.js";
import { clear, select, state, update, watch } from "report/state.js";

const [mapChoice, colourChoice, search] = [$("#choose-map"), $("#colour-by"), $("#find")];

mapChoice.onchange = () => update({ map: maps[mapChoice.selectedIndex] });
watch(["map"], () => {
  mapChoice.selectedIndex = maps.indexOf(state.map);
  $("#caption").textContent = state.map.caption;
  $("#view").hidden = state.map.axes.length < 3;
});
for (const slider of $$("#view input")) slider.oninput = () => look({ [slider.id]: slider.valueAsNumber });

for (const label of new Set(colourings.map(({ kind }) => kind))) {
  const options = colourings.filter(({ kind }) => kind === label).map(({ key, title }) => new Option(title, key));
  colourChoice.append(element("optgroup", { label }, options));
}
colourChoice.onchange = () => update({ colouring: colouringOf(colourChoice.value) });
watch(["colouring"], () => (colourChoice.value = state.colouring.key));

for (const key of ["names", "relations"]) $(`#${key}`).onchange = ({ target }) => update({ [key]: target.checked });

search.addEventListener("keydown", (event) => event.key === "Enter" && find(search.value.trim()));

/** The rows with exactly this id or, if there are none, those whose id or text contains it. */
function find(query) {
  if (!query) return clear();
  const title = `Search for “${query}”`;
  const total = ids.filter((id) => id === query).length;
  if (total) return select((row) => ids[row] === query, { title, total, estimated: false }, { row: ids.indexOf(query) });
  const wanted = query.toLowerCase();
  const matches = (text) => text.toLowerCase().includes(wanted);
  const texts = groupings.filter(({ found }) => !found).map(({ codes, names }) => ({ codes, hits: names.map(matches) }));
  select((row) => matches(ids[row]) || texts.some(({ codes, hits }) => hits[codes[row]]), { title });
}
