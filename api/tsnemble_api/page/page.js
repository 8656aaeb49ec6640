// Signing in, and keeping the lists up to date.

import { service, token } from "./api.js";
import { $, acting, complain, show } from "./controls.js";
import { datasets } from "./data.js";
import { jobs } from "./jobs.js";

const RESTFUL_TICKS = 5; // seconds between refreshes while every job on the page has ended

$("#sign-in").onsubmit = acting(async ({ target }) => {
  token.set(target.token.value.trim());
  target.reset();
  await jobs.refresh();
  show({ signedIn: true });
});

let lost = false;

async function refresh() {
  try {
    await Promise.all([jobs.refresh(), $("#datasets").open && datasets.refresh()]);
    if (lost) complain(null);
    lost = false;
  } catch (error) {
    lost = true;
    complain(error);
  }
}

async function keepListing(tick = 0) {
  const due = tick % RESTFUL_TICKS === 0 || jobs.items.some((job) => !job.ended);
  if (due && !$("main").hidden && !document.hidden) await refresh();
  setTimeout(keepListing, 1000, tick + 1);
}

show({ signedIn: !service.needs_token || Boolean(token.get()) });
keepListing();
