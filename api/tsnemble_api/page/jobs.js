// The list of jobs, and what can be done with each.

import { send, service } from "./api.js";
import { $, acting } from "./controls.js";
import { Listing } from "./listing.js";

export const jobs = new Listing("jobs", { build, update });

function build(row, job) {
  const { perplexity, metric, pca_components: components, random_state: seed } = job.params;
  const settings = [`perplexity ${+perplexity.toFixed(1)}`, metric, components && `${components} PCs`, `seed ${seed}`];
  $(".settings", row).textContent = settings.filter(Boolean).join(", ");
  $(".report", row).href = `v1/jobs/${job.id}/report`;
  if (service.needs_token) $(".report", row).onclick = acting(() => openReport(job));
  $(".csv", row).onclick = acting(() => saveCsv(job));
  $(".extend", row).onclick = acting(() => addRepeats(job));
  $(".cancel", row).onclick = jobs.changing(`${job.id}/cancel`, "POST");
  const question = `Delete this job on ${job.name}, with its results? A file that was uploaded here stays under “Uploaded data”.`;
  $(".delete", row).onclick = jobs.changing(job.id, "DELETE", question);
}

function update(row, job) {
  const stage = job.state === "running" && job.stages.find(({ done, total }) => done < total);
  row.dataset.state = job.state;
  $(".kind", row).textContent = job.kind === "ensemble" ? `${job.params.n_repeats} repeats` : "One map";
  $(".state", row).textContent = job.state;
  $("progress", row).value = job.progress;
  $("progress", row).hidden = job.state !== "running";
  $(".detail", row).textContent = stage
    ? `${stage.stage.replaceAll("_", " ")}: ${stage.done} of ${stage.total} done`
    : (job.error ?? "");
  $(".report", row).hidden = $(".csv", row).hidden = job.state !== "succeeded";
  $(".extend", row).hidden = job.state !== "succeeded" || job.kind !== "ensemble";
  $(".cancel", row).hidden = Boolean(job.ended);
  $(".delete", row).hidden = !job.ended;
}

async function openReport(job) {
  // A link cannot carry the token. The tab is opened at once, or it would count as a pop-up.
  const tab = window.open();
  tab.opener = null;
  tab.sessionStorage.clear();
  tab.document.body.textContent = "Drawing the report…";
  try {
    tab.location = URL.createObjectURL(await send(`jobs/${job.id}/report`));
  } catch (error) {
    tab.close();
    throw error;
  }
}

async function saveCsv(job) {
  const map = job.kind === "ensemble" ? "consensus" : "embedding";
  const href = URL.createObjectURL(await send(`jobs/${job.id}/maps/${map}?format=csv`));
  const download = `${job.name.split(".")[0]}-${map}.csv`;
  Object.assign(document.createElement("a"), { href, download }).click();
  URL.revokeObjectURL(href);
}

async function addRepeats(job) {
  const count = prompt("How many more repeats?", "10");
  if (count === null) return;
  await send(`jobs/${job.id}/repeats`, { method: "POST", json: { n_repeats: count } });
  await jobs.refresh();
}
