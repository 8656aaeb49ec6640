// Uploading a file or picking an earlier one, and starting a job on it.

import { ask, send, service } from "./api.js";
import { $, acting, complain, filledIn, number } from "./controls.js";
import { jobs } from "./jobs.js";
import { Listing } from "./listing.js";

let chosen = null; // { file, dataset, kept }. One that no job has used is not kept.

export const datasets = new Listing("datasets", {
  build(row, dataset) {
    $(".rows", row).append(` of ${number(dataset.features)} features`);
    $(".use", row).onclick = () => {
      choose(dataset.name, { kept: true });
      offer(dataset);
      $("#chosen").scrollIntoView({ block: "center" });
    };
    const question = `Delete the upload ${dataset.name}? Finished jobs keep their results.`;
    $(".delete", row).onclick = datasets.changing(dataset.id, "DELETE", question);
  },
});
$("#datasets").ontoggle = () => datasets.showNewest().catch(complain);

function say(sentences, className = "") {
  const item = (textContent) => Object.assign(document.createElement("li"), { textContent, className });
  $("#reading").replaceChildren(...sentences.map(item));
}

function discard(old) {
  if (!old?.dataset || old.kept) return;
  send(`datasets/${old.dataset}`, { method: "DELETE" }).catch((error) => error.status === 404 || complain(error));
}

function choose(name, source) {
  if (source.file) discard(chosen); // an earlier upload that is picked may be that very one
  chosen = source;
  $("#chosen").hidden = false;
  $("#options").hidden = !source.file;
  $("#start").hidden = true;
  $("#file-name").textContent = name;
}

function offer(dataset) {
  chosen.dataset = dataset.id;
  say(dataset.reading);
  $("#start").hidden = false;
}

async function read(file) {
  const mine = { file };
  const onSent = (share) => mine === chosen && say([share < 1 ? `Sending… ${Math.floor(100 * share)}%` : "Reading…"]);
  choose(file.name, mine);
  onSent(0);
  try {
    if (file.size > service.max_upload_bytes) {
      throw new Error(`The file is over this server’s limit of ${number(service.max_upload_bytes)} bytes.`);
    }
    const body = new FormData();
    for (const [name, value] of [...filledIn($("#reader")), ["file", file]]) body.append(name, value);
    const dataset = await ask("datasets", { method: "POST", body, onSent });
    if (mine === chosen) offer(dataset);
    else discard({ dataset: dataset.id });
  } catch (error) {
    if (mine !== chosen) return;
    say([error.message], "refused");
    $("#options").open = true;
  }
}

function readAfresh(file) {
  if (!file || $("main").hidden) return;
  $("#reader").reset();
  $("#options").open = false;
  read(file);
}

$("#file").onchange = ({ target }) => {
  readAfresh(target.files[0]);
  target.value = ""; // so that the same file, once mended, can be chosen again
};
document.ondragover = (event) => event.preventDefault();
document.ondrop = (event) => {
  event.preventDefault();
  readAfresh(event.dataTransfer.files[0]);
};
$("#reader").onsubmit = acting(() => read(chosen.file));

$("#start").onsubmit = acting(async ({ target }) => {
  const params = Object.fromEntries(filledIn(target));
  const kind = Number(params.n_repeats) === 1 ? "embedding" : "ensemble";
  if (kind === "embedding") delete params.n_repeats;
  chosen.kept = true;
  await send("jobs", { method: "POST", json: { kind, dataset: chosen.dataset, params } });
  await jobs.showNewest();
});
