// What the page's parts share. Users' text only ever goes into textContent.

import { token } from "./api.js";

export const $ = (selector, within = document) => within.querySelector(selector);
export const number = (value) => value.toLocaleString("en");
export const filledIn = (form) => [...new FormData(form)].filter(([, value]) => value !== "" && value.name !== "");

export function show({ signedIn }) {
  $("main").hidden = !signedIn;
  $("#sign-in").hidden = signedIn;
}

export function complain(error) {
  $("#trouble").textContent = error?.message ?? "";
  $("#trouble").hidden = !error;
  if (error?.status === 401) {
    token.forget();
    $("#trouble").textContent = "That is not this server’s token.";
    show({ signedIn: false });
  }
}

/** An event handler that shows what goes wrong, and that a double click runs once. */
export const acting = (action) => async (event) => {
  event.preventDefault();
  const control = event.submitter ?? event.currentTarget;
  control.disabled = true;
  complain(null);
  await action(event).catch(complain);
  control.disabled = false;
};
