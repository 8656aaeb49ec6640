// The server's sentences name options as the command line and Python do. Here they name fields.

import { $, fill, make } from "./dom.js";

const QUOTED = /'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"/.source; // users' own text, which stays as it is
const FLAG = /--(?<no>no-)?(?<flag>[a-z][a-z-]*)(?: (?<word>'[^']*'(?=[ ,.])|[^ ]+(?=, )|\w+))?/.source;
const SETTING = /(?<keyword>[a-z_]+)='(?<value>\w+)'|params\.(?<param>\w+)|(?<bare>pca_components|n_repeats)(?= |\.?$)/.source;
const MENTION = new RegExp(`(?<![^ (])(?:${QUOTED}|${FLAG}|${SETTING})`, "g");

/** The sentence as nodes. An option that is a field of `within` becomes a link to that field. */
export function advice(sentence, within) {
  const nodes = [];
  let done = 0;
  for (const { 0: text, index, groups } of sentence.matchAll(MENTION)) {
    const name = groups.flag?.replaceAll("-", "_") ?? groups.keyword ?? groups.param ?? groups.bare;
    const field = name && ($(`[name=${name}]`, within) ?? $(`[name=${name}]`));
    if (!field) continue;
    const word = isValue(groups.word, field, sentence.slice(index + text.length)) ? groups.word : "";
    const value = word.replace(/^'(.*)'$/, "$1") || groups.value || switched(field, groups);
    const usable = within.contains(field) && !field.closest("[hidden]");
    nodes.push(sentence.slice(done, index), usable ? link(field, value) : `“${described(field, value)}”`);
    done = index + text.length - (groups.word && !word ? groups.word.length + 1 : 0);
  }
  return [...nodes, sentence.slice(done)];
}

/** As in "Samples are: columns". */
export function described(field, value) {
  const label = field.labels[0].firstChild.textContent.trim();
  const choice = optionOf(field, value)?.text.split(" (")[0];
  return value ? `${label}: ${choice ?? value}` : label;
}

const optionOf = (field, value) => [...(field.options ?? [])].find((option) => option.value === value);
const switched = (field, { flag, no }) => (flag && optionOf(field, "true") ? String(!no) : "");

/** The word after a flag is its value in "--drop Time, or", but not in "--drop or --labels". */
function isValue(word, field, rest) {
  if (!word) return false;
  return field.options ? Boolean(optionOf(field, word)) : /^['\d]/.test(word) || rest.startsWith(", ");
}

function link(field, value) {
  const onclick = (event) => {
    event.preventDefault();
    field.closest("details")?.setAttribute("open", "");
    const held = field.name === "drop" ? field.value.split(",").filter(Boolean) : [];
    if (value) fill(field, { value: [...new Set([...held, ...value.split(",")])].join(",") });
    field.focus();
  };
  return make("a", { href: "#", textContent: `“${described(field, value)}”`, onclick });
}
