// Finding and making elements. Users' text only ever goes into text nodes.

export const $ = (selector, within = document) => within.querySelector(selector);
export const $$ = (selector, within = document) => [...within.querySelectorAll(selector)];
export const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
export const copyOf = (template) => template.content.cloneNode(true);
export const number = (value) => value.toLocaleString("en");
export const filledIn = (form) => [...new FormData(form)].filter(([, value]) => value !== "" && value.name !== "");

export function formOf(entries) {
  const form = new FormData();
  for (const [name, value] of entries) form.append(name, value);
  return form;
}

/** Change a field as its user would, so that whoever listens to it hears. */
export function fill(field, properties) {
  Object.assign(field, properties);
  for (const type of ["input", "change"]) field.dispatchEvent(new Event(type, { bubbles: true }));
}

for (const slot of $$(".reading-options")) slot.append(copyOf($("#reading-options")));
