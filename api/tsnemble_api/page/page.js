// Signing in and out, and keeping the lists up to date.

import { ask, send, service, session } from "./api.js";
import { acting, complain, show } from "./controls.js";
import { datasets } from "./data.js";
import { $ } from "./dom.js";
import { jobs, resultPath } from "./jobs.js";

const RESTFUL_TICKS = 5; // seconds between refreshes while every job on the page has ended

// The server's sign-in link has #token=…, and it sends one who opens a report signed out to #report=….
const fromLink = (name) => new URLSearchParams(location.hash.slice(1)).get(name);

async function signIn(token) {
  const { key } = await ask("session", { method: "POST", bearer: token }).catch((error) => {
    const hint = /^\p{Quotation_Mark}|\p{Quotation_Mark}$/u.test(token) ? " Paste it without the quotation marks." : "";
    throw error.status === 401 ? new Error(`That is not this server’s token.${hint}`) : error;
  });
  session.set(key);
  show({ signedIn: true });
  await refresh();
  if (fromLink("report")) await openReport(fromLink("report"));
}

async function openReport(id) {
  history.replaceState(null, "", location.pathname);
  try {
    const job = await ask(`jobs/${encodeURIComponent(id)}`);
    if (job.result_revision) location.replace(`v1/${resultPath(job, "report")}`);
  } catch (error) {
    complain(error, jobs.section);
  }
}

async function followLink() {
  const token = fromLink("token");
  if (token) history.replaceState(null, "", location.pathname);
  // A report needs the cookie, which only the token brings.
  show({ signedIn: !service.needs_token || Boolean(session.get() && !token && !fromLink("report")) });
  if (token && service.needs_token) await signIn(token).catch((error) => complain(error, $("#sign-in")));
}

$("#sign-in").onsubmit = acting(async ({ target }) => {
  const token = target.token.value.trim();
  target.reset();
  await signIn(token);
});

$("#sign-out").onclick = acting(async () => {
  await send("session", { method: "DELETE" });
  session.forget();
  location.reload(); // so that nothing of the jobs stays in the page
});

async function refresh() {
  try {
    await Promise.all([jobs.refresh(), $("#datasets").open && datasets.refresh()]);
    $("#trouble").replaceChildren();
  } catch (error) {
    complain(error);
  }
}

async function keepListing(tick = 0) {
  const due = tick % RESTFUL_TICKS === 0 || jobs.items.some((job) => !job.ended);
  if (due && !$("main").hidden && !document.hidden) await refresh();
  setTimeout(keepListing, 1000, tick + 1);
}

window.onhashchange = followLink;
await followLink();
keepListing();
