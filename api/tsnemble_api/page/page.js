// Signing in, uploading, and the list of jobs. Users' text only ever goes into textContent.

import { ask, send, token } from "./api.js";

const PAGE_SIZE = 20;
const $ = (selector, within = document) => within.querySelector(selector);
const number = (value) => value.toLocaleString("en");
const filledIn = (form) => [...new FormData(form)].filter(([, value]) => value !== "");

function complain(error) {
  $("#trouble").textContent = error?.message ?? "";
  $("#trouble").hidden = !error;
  if (error?.status === 401) {
    token.forget();
    $("#trouble").textContent = "That is not this server’s token.";
    show({ signedIn: false });
  }
}

/** An event handler that shows what goes wrong, and that a double click runs once. */
const acting = (action) => async (event) => {
  event.preventDefault();
  const control = event.submitter ?? event.currentTarget;
  control.disabled = true;
  complain(null);
  await action(event).catch(complain);
  control.disabled = false;
};

function show({ signedIn }) {
  $("main").hidden = !signedIn;
  $("#sign-in").hidden = signedIn;
}

$("#sign-in").onsubmit = acting(async ({ target }) => {
  token.set(target.token.value.trim());
  target.reset();
  await listJobs();
  show({ signedIn: true });
});

// Uploading

let upload = null; // the latest: { file, dataset, used }

function say(sentences, className = "") {
  const item = (textContent) => Object.assign(document.createElement("li"), { textContent, className });
  $("#reading").replaceChildren(...sentences.map(item));
}

function discard(old) {
  if (old?.dataset && !old.used) send(`datasets/${old.dataset}`, { method: "DELETE" }).catch(complain);
}

async function read(file) {
  discard(upload);
  const mine = (upload = { file });
  $("#upload").hidden = false;
  $("#start").hidden = true;
  $("#file-name").textContent = file.name;
  say(["Sending and reading…"]);
  try {
    if (file.size > service.max_upload_bytes) {
      throw new Error(`The file is over this server’s limit of ${number(service.max_upload_bytes)} bytes.`);
    }
    const body = new FormData();
    for (const [name, value] of [...filledIn($("#reader")), ["file", file]]) body.append(name, value);
    const dataset = await ask("datasets", { method: "POST", body });
    mine.dataset = dataset.id;
    if (mine !== upload) return discard(mine);
    say(dataset.reading);
    $("#start").hidden = false;
  } catch (error) {
    if (mine !== upload) return;
    say([error.message], "refused");
    $("#options").open = true;
  }
}

function choose(file) {
  if (!file || $("main").hidden) return;
  $("#reader").reset();
  $("#options").open = false;
  read(file);
}

$("#file").onchange = ({ target }) => {
  choose(target.files[0]);
  target.value = ""; // so that the same file, once mended, can be chosen again
};
document.ondragover = (event) => event.preventDefault();
document.ondrop = (event) => {
  event.preventDefault();
  choose(event.dataTransfer.files[0]);
};
$("#reader").onsubmit = acting(() => read(upload.file));

$("#start").onsubmit = acting(async ({ target }) => {
  const params = Object.fromEntries(filledIn(target));
  const kind = Number(params.n_repeats) === 1 ? "embedding" : "ensemble";
  if (kind === "embedding") delete params.n_repeats;
  upload.used = true;
  await send("jobs", { method: "POST", json: { kind, dataset: upload.dataset, params } });
  cursors.length = 0;
  await listJobs();
});

// The list

const cursors = []; // one for each page before this one
let following = null;
let listings = 0;

async function openReport(job) {
  // A link cannot carry the token. The tab is opened at once, or it would count as a pop-up.
  const tab = window.open();
  tab.opener = null;
  tab.sessionStorage.clear();
  tab.document.body.textContent = "Drawing the report…";
  try {
    tab.location = URL.createObjectURL(await (await send(`jobs/${job.id}/report`)).blob());
  } catch (error) {
    tab.close();
    throw error;
  }
}

async function saveCsv(job) {
  const name = job.kind === "ensemble" ? "consensus" : "embedding";
  const response = await send(`jobs/${job.id}/maps/${name}?format=csv`);
  const href = URL.createObjectURL(await response.blob());
  Object.assign(document.createElement("a"), { href, download: `${job.id}.csv` }).click();
  URL.revokeObjectURL(href);
}

function newRow(job) {
  const row = $("#job").content.firstElementChild.cloneNode(true);
  const change = (question, path, method) =>
    acting(async () => {
      if (question && !confirm(question)) return;
      await send(path, { method });
      await listJobs();
    });
  row.id = `job-${job.id}`;
  $(".name", row).textContent = job.name;
  $(".rows", row).textContent = `${number(job.rows)} rows`;
  $(".id", row).textContent = job.id;
  $(".created", row).textContent = new Date(job.created).toLocaleString([], {
    dateStyle: "medium",
    timeStyle: "short",
  });
  $(".report", row).href = `v1/jobs/${job.id}/report`;
  if (service.needs_token) $(".report", row).onclick = acting(() => openReport(job));
  $(".csv", row).onclick = acting(() => saveCsv(job));
  $(".cancel", row).onclick = change(null, `jobs/${job.id}/cancel`, "POST");
  $(".delete", row).onclick = change(`Delete this job on ${job.name}, with its results?`, `jobs/${job.id}`, "DELETE");
  return row;
}

function updatedRow(job) {
  const row = $(`#job-${job.id}`) ?? newRow(job);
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
  $(".cancel", row).hidden = Boolean(job.ended);
  $(".delete", row).hidden = !job.ended;
  return row;
}

async function listJobs() {
  const mine = ++listings;
  const before = cursors.length ? `&before=${cursors.at(-1)}` : "";
  const page = await ask(`jobs?limit=${PAGE_SIZE}${before}`);
  if (mine !== listings) return;
  const rows = page.items.map(updatedRow);
  const shown = $("#jobs").children;
  // Rows that stay are left in place, or a refresh would swallow a click and take the focus.
  if (rows.length !== shown.length || rows.some((row, i) => row !== shown[i])) {
    $("#jobs").replaceChildren(...rows);
  }
  $("#count").textContent = page.total ? `${number(page.total)} in all` : "There are no jobs yet.";
  following = page.next;
  $("#older").hidden = !following;
  $("#newer").hidden = !cursors.length;
}

$("#older").onclick = acting(async () => (cursors.push(following), listJobs()));
$("#newer").onclick = acting(async () => (cursors.pop(), listJobs()));

async function keepListing(wasLost = false) {
  let lost = false;
  if (!$("main").hidden && !document.hidden) {
    await listJobs().catch((error) => ((lost = true), complain(error)));
  }
  if (wasLost && !lost && !$("main").hidden) complain(null);
  setTimeout(keepListing, 1000, lost);
}

const service = await ask("service");
show({ signedIn: !service.needs_token || Boolean(token.get()) });
keepListing();
