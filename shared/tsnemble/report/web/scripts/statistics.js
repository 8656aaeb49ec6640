// What a set of rows is made of, and what sets it apart. Each row counts for those it stands for.

import { colourings, evened, size, weights } from "report/data.js";

const EVERY_ROW = Array.from({ length: size }, (_, row) => row);
export const features = colourings.filter(({ kind, values }) => values && (kind === "Features" || kind === "Shown"));

/** The groups among these rows, the largest first, each with its share. */
export function makeUp({ codes, names }, rows) {
  const totals = new Float64Array(names.length);
  for (const row of rows) totals[codes[row]] += weights[row];
  const all = totals.reduce((sum, total) => sum + total);
  const present = [...totals.keys()].filter((code) => totals[code]);
  return present.map((code) => ({ code, share: totals[code] / all })).sort((a, b) => b.share - a.share);
}

/** The features by Cohen's d, as in judging/moments.py, against `others` or else against the rest. */
export function effects(rows, others) {
  const measured = features.map((feature) => {
    const ours = moments(feature, rows);
    feature.moments ??= moments(feature, EVERY_ROW);
    const theirs = others ? moments(feature, others) : feature.moments.map((total, i) => total - ours[i]);
    const [[mean, variance], [otherMean, otherVariance]] = [ours, theirs].map(meanAndVariance);
    const pooled = Math.max((variance + otherVariance) / 2, 1e-4 * (mean - otherMean) ** 2);
    return { feature, effect: theirs[0] < 0.5 ? NaN : (mean - otherMean) / Math.sqrt(pooled) };
  });
  return measured.filter(({ effect }) => Number.isFinite(effect)).sort((a, b) => b.effect - a.effect);
}

export function meanOf({ values }, rows) {
  const [total, sum] = moments({ values, low: 0 }, rows);
  return sum / total;
}

/** The sums of the weights, values and squares. The origin keeps an offset from swamping the variance. */
function moments(scale, rows) {
  const values = scale.cofactor ? (scale.evenValues ??= scale.values.map((value) => evened(scale, value))) : scale.values;
  const origin = evened(scale, scale.low);
  let total = 0;
  let sum = 0;
  let squares = 0;
  for (let i = 0; i < rows.length; i++) {
    const value = values[rows[i]] - origin;
    if (Number.isNaN(value)) continue;
    const weight = weights[rows[i]];
    total += weight;
    sum += weight * value;
    squares += weight * value * value;
  }
  return [total, sum, squares];
}

const meanAndVariance = ([total, sum, squares]) => [sum / total, Math.max(squares - sum ** 2 / total, 0) / Math.max(total - 1, 1)];
