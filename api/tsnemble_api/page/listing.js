// A table of the server's jobs or datasets, a page at a time.

import { ask, send } from "./api.js";
import { $, acting, number } from "./controls.js";

const PAGE_SIZE = 20;

export class Listing {
  #cursors = []; // one for each page before this one
  #following = null;
  #refreshes = 0;

  /** `build` readies an item's new row, and `update` brings it up to date. */
  constructor(name, { build, update = () => {} }) {
    Object.assign(this, { name, build, update, section: $(`#${name}`), items: [] });
    this.section.append($("#pager").content.cloneNode(true));
    $(".older", this.section).onclick = acting(() => this.#turn([...this.#cursors, this.#following]));
    $(".newer", this.section).onclick = acting(() => this.#turn(this.#cursors.slice(0, -1)));
  }

  showNewest = () => this.#turn([]);

  /** A handler that sends a request about an item, if `question` is answered with yes. */
  changing = (path, method, question) =>
    acting(async () => {
      if (question && !confirm(question)) return;
      await send(`${this.name}/${path}`, { method });
      await this.refresh();
    });

  async refresh() {
    const mine = ++this.#refreshes;
    const before = this.#cursors.length ? `&before=${this.#cursors.at(-1)}` : "";
    const page = await ask(`${this.name}?limit=${PAGE_SIZE}${before}`);
    if (mine !== this.#refreshes) return;
    [this.items, this.#following] = [page.items, page.next];
    const rows = page.items.map((item) => this.#row(item));
    const body = $("tbody", this.section);
    // Rows that stay are left in place, or a refresh would swallow a click and take the focus.
    if (rows.length !== body.children.length || rows.some((row, i) => row !== body.children[i])) {
      body.replaceChildren(...rows);
    }
    $("table", this.section).hidden = !rows.length;
    $(".count", this.section).textContent = page.total ? `${number(page.total)} in all` : "None yet.";
    $(".older", this.section).hidden = !page.next;
    $(".newer", this.section).hidden = !this.#cursors.length;
  }

  #turn(cursors) {
    this.#cursors = cursors;
    return this.refresh();
  }

  #row(item) {
    let row = $(`#row-${item.id}`, this.section);
    if (!row) {
      row = $("template", this.section).content.firstElementChild.cloneNode(true);
      row.id = `row-${item.id}`;
      $(".name", row).textContent = item.name;
      $(".rows", row).textContent = `${number(item.rows)} rows`;
      $(".id", row).textContent = item.id;
      const style = { dateStyle: "medium", timeStyle: "short" };
      $(".created", row).textContent = new Date(item.created).toLocaleString([], style);
      this.build(row, item);
    }
    this.update(row, item);
    return row;
  }
}
