// The list of jobs, and what can be done with each.

import { newKey, send } from "./api.js";
import { acting, clearComplaints } from "./controls.js";
import { $, $$, filledIn, formOf } from "./dom.js";
import { checkFiles, save } from "./files.js";
import { Listing } from "./listing.js";

export const jobs = new Listing("jobs", { build, update });

/** A job's newest finished result stays on offer while more is done to it, whatever comes of that. */
export function resultPath(job, what, query = {}) {
  return `jobs/${job.id}/${what}?${new URLSearchParams({ ...query, revision: job.result_revision })}`;
}

function build(row, job) {
  const { preprocess, cofactor, perplexity, metric, pca_components: components, random_state: seed } = job.params;
  const settings = [
    preprocess !== "none" && preprocess,
    cofactor && `cofactor ${cofactor}`,
    components && `${components} PCs`,
    `perplexity ${+perplexity.toFixed(1)}`,
    metric,
    `seed\u00a0${seed}`,
  ];
  $(".settings", row).textContent = settings.filter(Boolean).join(", ");
  $(".cancel", row).onclick = jobs.changing(`${job.id}/cancel`, "POST");
  const question = `Delete this job on ${job.name}, with its results? A file that was uploaded here stays under “Uploaded data”.`;
  $(".delete", row).onclick = jobs.changing(job.id, "DELETE", question);
}

function update(row, job) {
  const isEnsemble = job.kind === "ensemble";
  row.dataset.state = job.state;
  $(".kind", row).textContent = isEnsemble ? `${job.params.n_repeats} repeats` : "One map";
  $(".state", row).textContent = job.state;
  $("progress", row).value = job.progress;
  $("progress", row).hidden = job.state !== "running";
  if ($(".detail", row).textContent !== detailOf(job)) $(".detail", row).textContent = detailOf(job);

  for (const control of $$(".of-result", row)) control.hidden = !job.result_revision;
  $(".extend", row).hidden ||= !isEnsemble;
  $(".cancel", row).hidden = Boolean(job.ended);
  $(".delete", row).hidden = !job.ended;
  $(".report", row).href = $(".html", row).href = `v1/${resultPath(job, "report")}`;
  $(".csv", row).href = `v1/${resultPath(job, `maps/${isEnsemble ? "consensus" : "embedding"}`, { format: "csv" })}`;
  $(".zip", row).href = `v1/${resultPath(job, "result")}`;
  for (const name of Object.keys(DIALOGS)) $(`.${name}`, row).onclick = () => open(name, job);
}

function detailOf(job) {
  const stage = job.state === "running" && job.stages.find(({ done, total }) => done < total);
  const now = stage ? `${stage.stage.replaceAll("_", " ")}: ${stage.done} of ${stage.total} done` : job.error;
  const size = job.kind === "ensemble" ? `, of ${job.result_repeats} repeats,` : "";
  const earlier = job.result_revision && job.state !== "succeeded" && `The earlier result${size} is still here.`;
  return [now, earlier].filter(Boolean).join("\n");
}

const DIALOGS = { extend: addRepeats, judge, place };

function open(name, job) {
  const [dialog, form, once] = [$(`#${name}`), $(`#${name} form`), newKey()];
  clearComplaints();
  form.reset();
  $(".subject", dialog).textContent = job.name;
  // New rows are read as the job's own were, unless the user says otherwise.
  for (const field of $$(".reading-options [name]", form)) field.value = job.options[field.name] ?? field.value;
  $(".close", dialog).onclick = () => dialog.close();
  form.onsubmit = acting(async () => {
    const entries = filledIn(form);
    await checkFiles(entries).catch((error) => {
      if (error.changed) form[error.changed].value = "";
      throw error;
    });
    await DIALOGS[name](job, entries, once);
    if (form.dataset.opening === once) dialog.close();
    await jobs.refresh();
  });
  form.dataset.opening = once; // it may be closed, and opened for another job, before the answer comes
  dialog.showModal();
}

function addRepeats(job, entries, once) {
  const json = Object.fromEntries(entries);
  return send(`jobs/${job.id}/repeats`, { method: "POST", json, once: `${once} ${json.n_repeats}` });
}

function judge(job, entries) {
  if (!entries.length) throw new Error("Choose a file, or name a column.");
  return send(`jobs/${job.id}/judge`, { method: "POST", body: formOf(entries) });
}

async function place(job, entries) {
  const labels = job.options.labels_file ? [] : (job.options.labels ?? []);
  const body = formOf([...entries, ...labels.map((name) => ["labels", name])]);
  save(await send(resultPath(job, "place", { format: "csv" }), { method: "POST", body }));
}
