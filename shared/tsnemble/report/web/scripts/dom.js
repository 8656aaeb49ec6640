// Building elements, wording numbers and saving files. Text only ever enters the page as text.

export const $ = (selector) => document.querySelector(selector);
export const $$ = (selector) => [...document.querySelectorAll(selector)];

/** As in element("p.quiet", { title: "…" }, "text", child). Absent children are skipped. */
export function element(name, ...parts) {
  const [tag, ...classes] = name.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  if (parts[0]?.constructor === Object) Object.assign(node, parts.shift());
  return fill(node, ...parts);
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat().filter(Boolean));
  return node;
}

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
export const count = (number) => Math.round(number).toLocaleString("en");
export const counted = (number, noun) => `${count(number)} ${noun}${Math.round(number) === 1 ? "" : "s"}`;

/** Rounded, but never to 0% or 100% unless it is that. */
export function percent(share) {
  if (share > 0 && share < 0.005) return "<1%";
  return share > 0.995 && share < 1 - 1e-6 ? ">99%" : `${Math.round(100 * share)}%`;
}

/** Cut in the middle, since long names that start alike differ at the end. */
export function shortened(text, most) {
  const letters = [...text];
  if (letters.length <= most) return text;
  return `${letters.slice(0, most / 2).join("")}…${letters.slice(1 - most / 2).join("")}`;
}

/** The name's parts may be the user's text, so only their letters and digits are kept. */
export function save(blob, nameParts, extension) {
  const words = nameParts.flatMap((part) => part.slice(0, 40).match(/[\p{L}\p{N}]+/gu) ?? []);
  const link = element("a", { href: URL.createObjectURL(blob), download: `${words.join("-")}.${extension}` });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
