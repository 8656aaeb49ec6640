// The key to a scale: its histogram over its colours. A drag, or two numbers, select a range.

import { placeOn, rampOf, textAt } from "report/colours.js";
import { size, weights } from "report/data.js";
import { $, clamp, element, fill } from "report/dom.js";
import { clear, select, state, watch } from "report/state.js";

const BINS = 40;
const [histogram, from, to] = [$("#histogram"), $("#from"), $("#to")];

/** An empty box leaves that end open. */
function selectRange() {
  const scale = state.colouring;
  if (!from.value && !to.value) return clear();
  const [low, high] = [from.value ? +from.value : -Infinity, to.value ? +to.value : Infinity];
  const title = [scale.title, from.value && `from ${low}`, to.value && `up to ${high}`].filter(Boolean).join(" ");
  const [least, most] = scale.values.constructor.of(low, high); // in the values' own precision
  select((row) => scale.values[row] >= least && scale.values[row] <= most, { title, range: { scale, low, high } });
}
from.onchange = to.onchange = selectRange;

const placeOf = ({ clientX }) => clamp((clientX - histogram.getBoundingClientRect().left) / histogram.clientWidth, 0, 1);
histogram.onpointerdown = (start) => {
  histogram.setPointerCapture(start.pointerId);
  const ends = (event) => [placeOf(start), placeOf(event)].sort((a, b) => a - b);
  histogram.onpointermove = (event) => shade(...ends(event));
  histogram.onpointerup = (event) => {
    const [low, high] = ends(event);
    const text = (place) => (high > low && place > 0 && place < 1 ? textAt(state.colouring, place, 0.01) : "");
    [from.value, to.value] = [text(low), text(high)];
    selectRange();
  };
};
histogram.onlostpointercapture = () => (histogram.onpointermove = histogram.onpointerup = null);

function shade(low, high) {
  [...histogram.children].forEach((bar, bin) => bar.classList.toggle("out", (bin + 1) / BINS < low || bin / BINS > high));
}

watch(["colouring", "theme"], () => {
  const scale = state.colouring;
  $("#scale").hidden = !scale.values;
  if (!scale.values) return;
  const counts = new Float64Array(BINS);
  for (let row = 0; row < size; row++) {
    // Rounded values are spread over their step, or the bins would show the rounding as a comb.
    const place = placeOn(scale, scale.values[row] + scale.step * ((row % 16) / 16 - 0.47));
    if (!Number.isNaN(place)) counts[Math.min(Math.floor(place * BINS), BINS - 1)] += weights[row];
  }
  // By the root, or a gene's zeros would flatten all the rest.
  const heights = [...counts].map((rows) => 100 * Math.sqrt(rows / Math.max(...counts)));
  fill(histogram, heights.map((height) => element("i", { style: `height: ${height}%` })));
  $("#ramp").style.background = `linear-gradient(to right, ${rampOf(scale, state.theme)})`;
  fill($("#ticks"), [0, 0.5, 1].map((place) => element("span", textAt(scale, place))));
  $("#meaning").textContent = scale.meaning;
});

watch(["colouring", "theme", "selection"], () => {
  const { colouring, selection } = state;
  const { low, high } = selection?.range?.scale === colouring ? selection.range : { low: -Infinity, high: Infinity };
  [from.value, to.value] = [low, high].map((end) => (Number.isFinite(end) ? end : ""));
  if (colouring.values) shade(placeOn(colouring, low), placeOn(colouring, high));
});
