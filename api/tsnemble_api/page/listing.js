// A table of the server's jobs or datasets, a page at a time.

import { described } from "./advice.js";
import { ask, send } from "./api.js";
import { acting, complain } from "./controls.js";
import { $, copyOf, number } from "./dom.js";

const PAGE_SIZE = 20;
const TYPING_MS = 250;

export class Listing {
  #cursors = []; // one for each page before this one
  #following = null;
  #refreshes = 0;
  #typing = null;

  /** `build` readies an item's new row, and `update` brings it up to date. */
  constructor(name, { build, update = () => {} }) {
    Object.assign(this, { name, build, update, section: $(`#${name}`), items: [] });
    this.section.append(copyOf($("#pager")));
    $(".older", this.section).onclick = acting(() => this.#turn([...this.#cursors, this.#following]));
    $(".newer", this.section).onclick = acting(() => this.#turn(this.#cursors.slice(0, -1)));
    this.search = $("[type=search]", this.section);
    this.search.oninput = () => {
      clearTimeout(this.#typing);
      this.#typing = setTimeout(() => this.#turn([]).catch(complain), TYPING_MS);
    };
  }

  showNewest() {
    this.search.value = "";
    return this.#turn([]);
  }

  rowOf = (item) => $(`#row-${item.id}`, this.section);

  /** A handler that sends a request about an item, if `question` is answered with yes. */
  changing = (path, method, question) =>
    acting(async () => {
      if (question && !confirm(question)) return;
      await send(`${this.name}/${path}`, { method });
      await this.refresh();
    });

  async refresh() {
    const mine = ++this.#refreshes;
    const search = this.search.value.trim();
    const query = new URLSearchParams({ limit: PAGE_SIZE, search });
    if (this.#cursors.length) query.set("before", this.#cursors.at(-1));
    const page = await ask(`${this.name}?${query}`);
    if (mine !== this.#refreshes) return;
    [this.items, this.#following] = [page.items, page.next];
    this.#place(page.items.map((item) => this.#row(item)));
    const found = `${page.items.length} found${page.next || this.#cursors.length ? " on this page" : ""}, of `;
    $(".count", this.section).textContent = page.total ? `${search && found}${number(page.total)} in all` : "None yet.";
    $("table", this.section).hidden = !page.items.length;
    $(".older", this.section).hidden = !page.next;
    $(".newer", this.section).hidden = !this.#cursors.length;
    this.search.hidden = !page.total;
  }

  #turn(cursors) {
    this.#cursors = cursors;
    return this.refresh();
  }

  /** Rows that stay are not moved, or a refresh would swallow a click and take the focus. */
  #place(rows) {
    const body = $("tbody", this.section);
    for (const row of [...body.children]) if (!rows.includes(row)) row.remove();
    rows.forEach((row, i) => row === body.children[i] || body.insertBefore(row, body.children[i] ?? null));
  }

  #row(item) {
    let row = this.rowOf(item);
    if (!row) {
      row = copyOf($("template", this.section)).firstElementChild;
      row.id = `row-${item.id}`;
      $(".name", row).textContent = item.name;
      $(".shape", row).textContent = `${number(item.rows)} rows${item.features ? ` × ${number(item.features)} features` : ""}`;
      $(".id", row).textContent = item.id;
      const style = { dateStyle: "medium", timeStyle: "short" };
      $(".created", row).textContent = new Date(item.created).toLocaleString([], style);
      this.build(row, item);
    }
    const reading = readingOf(item);
    if ($(".read-as", row).textContent !== reading) $(".read-as", row).textContent = reading;
    this.update(row, item);
    return row;
  }
}

/** What tells two readings of one file apart, in the words of the form. */
function readingOf({ labels, options }) {
  const chosen = Object.entries(options).filter(([name]) => name !== "labels");
  const lines = chosen.map(([name, value]) => described($(`#reader [name=${name}]`), String(value)));
  return [...(labels?.length ? [`Labels: ${labels.join(", ")}`] : []), ...lines].join("\n");
}
