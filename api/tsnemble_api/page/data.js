// Uploading a file or picking an earlier one, and starting a job on it.

import { advice } from "./advice.js";
import { ask, newKey, send } from "./api.js";
import { acting, clearComplaints, complain } from "./controls.js";
import { $, filledIn, formOf, make } from "./dom.js";
import { checkFiles } from "./files.js";
import { jobs } from "./jobs.js";
import { Listing } from "./listing.js";

const RECIPES = { counts: "counts", intensities: "arcsinh" };
const SAME_PRESS_MS = 2000;
const [reader, start] = [$("#reader"), $("#start")];

// `dataset` is a promise, of null if the file was refused. An earlier upload has no `file`.
let chosen = null; // { file, options, dataset, refusal, kept, submitting }
let startKey = newKey();

export const datasets = new Listing("datasets", {
  build(row, dataset) {
    $(".use", row).onclick = () => use(dataset);
    const question = `Delete the upload ${dataset.name}? Its jobs keep their maps, but no rows can be placed on them.`;
    $(".delete", row).onclick = datasets.changing(dataset.id, "DELETE", question);
  },
});
$("#datasets").ontoggle = () => datasets.showNewest().catch(complain);

function say(sentences, className = "") {
  const items = sentences.map((sentence) => {
    const item = make("li", { className });
    item.append(...advice(sentence, $("#chosen")));
    return item;
  });
  $("#reading").replaceChildren(...items);
}

function choose(name, source) {
  chosen = source;
  clearComplaints();
  $("#chosen").hidden = false;
  $("#choose-again").hidden = true;
  reader.hidden = !source.file;
  $("#file-name").textContent = name;
  $("#started").textContent = "";
}

function resetForms() {
  reader.reset();
  start.reset();
  start.hidden = true;
  $("details", reader).open = false;
}

function offer(dataset) {
  start.hidden = false;
  start.dataset.recipe = RECIPES[dataset.values] ?? "none";
  start.preprocess.options[0].text = dataset.objection ? "choose one" : `automatic (${start.dataset.recipe})`;
  settingsChanged();
  say(dataset.reading);
  if (dataset.objection) $("#reading").lastChild.className = "doubt";
}

function settingsChanged() {
  startKey = newKey();
  const isArcsinh = (start.preprocess.value || start.dataset.recipe) === "arcsinh";
  start.cofactor.disabled = start.cofactor.labels[0].hidden = !isArcsinh;
}

function use(dataset) {
  choose(dataset.name, { dataset: Promise.resolve(dataset), kept: true });
  resetForms();
  offer(dataset);
  start.n_repeats.focus();
  $("#chosen").scrollIntoView({ block: "center" });
}

/** Remove an upload that has been replaced. The server keeps it if anyone has run a job on it. */
async function discard(old) {
  await Promise.allSettled([old.submitting]);
  const dataset = await old.dataset;
  if (dataset) await send(`datasets/${dataset.id}?if_unused=true`, { method: "DELETE" }).catch(() => {});
}

function currentOptions() {
  return JSON.stringify(filledIn(reader), (_, value) => (value instanceof File ? value.name : value));
}

function read(file) {
  if (chosen && !chosen.kept) discard(chosen);
  choose(file.name, { file, options: currentOptions() });
  return (chosen.dataset = upload(chosen));
}

async function upload(mine) {
  const onSent = (share, abort) => {
    if (mine === chosen) say([share < 1 ? `Sending… ${Math.floor(100 * share)}%` : "Reading…"]);
    else if (share < 1) abort();
  };
  onSent(0);
  try {
    const entries = [["file", mine.file], ...filledIn(reader)];
    await checkFiles(entries);
    const dataset = await ask("datasets", { method: "POST", body: formOf(entries), once: newKey(), onSent });
    if (mine === chosen) offer(dataset);
    return dataset;
  } catch (error) {
    mine.refusal = error;
    if (mine === chosen) showRefusal(error);
    return null;
  }
}

function showRefusal(error) {
  start.hidden = true;
  say([error.status === 401 ? "Press “Read again”." : error.message], "refused");
  if (error.status === 401) complain(error);
  if (error.status === 422) $("details", reader).open = true;
  if (error.changed) {
    $("#choose-again").hidden = false;
    $("#choose-again").onclick = () => $(`#new-job [name=${error.changed}]`).click();
    $("#choose-again").focus();
  }
}

$("#file").onchange = ({ target }) => {
  const [file] = target.files;
  if (!file) return;
  const isCorrection = chosen?.refusal && (chosen.refusal.changed === "file" || chosen.file.name === file.name);
  if (!isCorrection) resetForms();
  read(file);
  target.value = ""; // so that the same file, once corrected, can be chosen again
};
reader.labels_file.onchange = () => read(chosen.file);
reader.onsubmit = (event) => {
  event.preventDefault();
  read(chosen.file);
};

start.oninput = settingsChanged;
start.onsubmit = acting(async () => {
  if (chosen.file && chosen.options !== currentOptions()) read(chosen.file);
  const mine = chosen;
  const dataset = await mine.dataset;
  if (!dataset || mine !== chosen) return;

  const params = Object.fromEntries(filledIn(start));
  const kind = Number(params.n_repeats) === 1 ? "embedding" : "ensemble";
  if (kind === "embedding") delete params.n_repeats;
  const once = startKey;
  $("#started").textContent = "";
  mine.submitting = ask("jobs", { method: "POST", json: { kind, dataset: dataset.id, params }, once });
  const job = await mine.submitting;
  mine.kept = true;
  setTimeout(() => startKey === once && (startKey = newKey()), SAME_PRESS_MS);
  $("#started").textContent = "The job has started, and is first in the list.";
  await jobs.showNewest();
  jobs.rowOf(job)?.scrollIntoView({ block: "nearest", behavior: "smooth" });
});
