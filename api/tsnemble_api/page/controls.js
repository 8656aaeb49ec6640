// Running what a button asks for, and saying what went wrong next to that button.

import { advice } from "./advice.js";
import { session } from "./api.js";
import { $, $$ } from "./dom.js";

export function show({ signedIn }) {
  $("main").hidden = !signedIn;
  $("#sign-in").hidden = signedIn;
  $("#sign-out").hidden = !(signedIn && session.get());
  if (signedIn) return;
  $("dialog[open]")?.close();
  $("#sign-in").token.focus();
}

/** Show `error` in the card or dialog that holds `near`, or else at the top of the page. */
export function complain(error, near = null) {
  if (error.status === 401) {
    session.forget();
    show({ signedIn: false });
    return complain(new Error("You have been signed out."), $("#sign-in"));
  }
  const card = near?.closest(".card");
  const place = card ? $(".trouble", card) : $("#trouble");
  place.replaceChildren(...advice(error.message, card ?? place));
  place.scrollIntoView({ block: "nearest" });
}

export function clearComplaints() {
  for (const place of $$(".trouble")) place.replaceChildren();
}

/** An event handler that shows what goes wrong, and ignores its button while it is at work. */
export const acting = (action) => async (event) => {
  event.preventDefault();
  const control = event.submitter ?? event.currentTarget;
  if (control.ariaDisabled) return;
  control.ariaDisabled = "true"; // unlike `disabled`, this keeps the keyboard's focus
  clearComplaints();
  await action(event).catch((error) => complain(error, control));
  control.ariaDisabled = null;
};

// The second click of a double click may land on another button, which the first has uncovered.
function ignoreSecondClick(event) {
  if (event.detail < 2 || !event.target.closest("button, a") || event.target.closest("nav")) return;
  event.preventDefault();
  event.stopPropagation();
}
document.addEventListener("click", ignoreSecondClick, { capture: true });
