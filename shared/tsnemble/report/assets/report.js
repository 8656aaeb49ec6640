// Draws the report's maps and curves. The user's text enters the page only as text nodes.
"use strict";
(async () => {
  const data = JSON.parse(document.getElementById("payload").textContent);
  const { ids, groupings, scales, colours } = data;
  const [judged] = Object.values(groupings);  // the one in the table of verdicts
  let groups = judged;  // the one in the legend
  const SHAPES = ["circle", "triangle", "square", "diamond"];
  const INK = "#1c2430";
  const byId = (id) => document.getElementById(id);

  function element(tag, text = "", className = "") {
    return Object.assign(document.createElement(tag), { textContent: text, className });
  }

  // ---- Numbers

  function unpack({ low, step, bytes, base64 }) {
    const text = atob(base64);
    const length = text.length / bytes / low.length;
    return low.map((least, axis) => {
      const column = new Float64Array(length);
      for (let i = 0, at = axis * length * bytes; i < length; i++, at += bytes) {
        let steps = 0;
        for (let byte = bytes - 1; byte >= 0; byte--) steps = 256 * steps + text.charCodeAt(at + byte);
        column[i] = steps === 256 ** bytes - 1 ? NaN : least + steps * step;
      }
      return column;
    });
  }

  function extent(column) {
    let [low, high] = [Infinity, -Infinity];
    for (const value of column) [low, high] = [Math.min(low, value), Math.max(high, value)];
    return [low, high];
  }

  // A map's columns, ready to be seen: a line is spread out, and a solid turns about its middle.
  function mapOf(columns, like = columns) {
    const extents = like.map(extent);
    if (columns.length === 1) {
      const height = 0.3 * (extents[0][1] - extents[0][0]);
      return [columns[0], columns[0].map((_, i) => height * ((i * 0.6180339887) % 1))];
    }
    const middles = extents.map(([low, high]) => (low + high) / 2);
    return columns.map((column, axis) => column.map((value) => value - middles[axis]));
  }

  function project([x, y, z]) {
    if (!z) return { x, y };
    const [turn, tilt] = ["turn", "tilt"].map((id) => (byId(id).value * Math.PI) / 180);
    const [cos, sin, upright, leaning] = [Math.cos(turn), Math.sin(turn), Math.cos(tilt), Math.sin(tilt)];
    return {
      x: x.map((_, i) => cos * x[i] + sin * z[i]),
      y: y.map((_, i) => upright * y[i] - leaning * (cos * z[i] - sin * x[i])),
    };
  }

  const take = (column, rows) => Float64Array.from(rows, (row) => column[row]);
  const place = (map, rows) => project(map.map((column) => take(column, rows)));

  const mainColumns = unpack(data.main);
  const mainMap = mapOf(mainColumns);
  const repeats = data.repeats.map((packed) => mapOf(unpack(packed), mainColumns));
  for (const scale of Object.values(scales)) [scale.values] = unpack(scale.values);

  // ---- Plots

  const state = { colourBy: data.colourBy, highlighted: null, picked: null };
  const scatters = [];

  function colouring() {
    const scale = scales[state.colourBy];
    if (!scale) {
      const range = { low: -0.5, high: groups.names.length - 0.5 };
      return [groups.ofRows, new Bokeh.LinearColorMapper({ palette: groups.colours, ...range })];
    }
    const palette = Bokeh.Palettes.interp_palette(rampOf(scale), 128);
    const shade = (value) => (scale.cofactor ? Math.asinh(value / scale.cofactor) : value);
    const [low, high] = [Math.min(scale.dark, scale.light), Math.max(scale.dark, scale.light)].map(shade);
    return [scale.values.map(shade), new Bokeh.LinearColorMapper({ palette, low, high, nan_color: colours.none })];
  }

  const rampOf = (scale) => (scale.dark < scale.light ? colours.ramp : [...colours.ramp].reverse());

  class Scatter {
    constructor(target, map, count, options) {
      Object.assign(this, { target, map, rows: Array.from({ length: count }, (_, row) => row) });
      this.plot = Bokeh.Plotting.figure({
        sizing_mode: "stretch_both", x_axis_type: null, y_axis_type: null, min_border: 0,
        outline_line_color: null, match_aspect: true, tools: [], toolbar_location: null, ...options,
      });
      const side = Math.min(target.clientWidth, target.clientHeight);
      this.size = Math.max(1.7, Math.min(side / 55, (0.42 * side) / Math.sqrt(count)));
      [this.faded, this.points] = [0, 1].map(() =>
        this.layer("scatter", { size: this.size, line_color: null, fill_color: colours.none }));
      this.ring = this.overlay("scatter", { size: 14, fill_color: null, line_color: INK, line_width: 2 });
      if (map.length === 3) this.holdStill();
      scatters.push(this);
    }

    layer(glyph, style, columns = { x: [], y: [] }) {
      const source = new Bokeh.ColumnDataSource({ data: columns });
      const fields = Object.fromEntries(Object.keys(columns).map((field) => [field, { field }]));
      return this.plot[glyph]({ ...fields, source, ...style });
    }

    // Has a canvas of its own, so the points need no repainting when it changes.
    overlay(...layer) {
      return Object.assign(this.layer(...layer), { level: "overlay" });
    }

    // An unseen frame round every view of a solid, so that turning it does not zoom.
    holdStill() {
      const [x, y, z] = this.map;
      const [, radius] = extent(x.map((_, i) => Math.hypot(x[i], y[i], z[i])));
      this.layer("scatter", { size: 0, alpha: 0 }, { x: [-radius, radius], y: [-radius, radius] });
    }

    draw() {
      const [values, transform] = colouring();
      const lit = (row) => state.highlighted === null || groups.ofRows[row] === state.highlighted;
      const rows = this.rows.filter(lit);
      const shaped = !scales[state.colourBy] && groups.shapes.some(Boolean);
      const shapes = shaped && { shape: rows.map((row) => SHAPES[groups.shapes[groups.ofRows[row]]]) };
      const marker = shaped ? { field: "shape" } : "circle";
      this.faded.data_source.data = place(this.map, this.rows.filter((row) => !lit(row)));
      this.points.glyph.setv({ fill_color: { field: "value", transform }, marker }, { silent: true });
      this.points.data_source.data = { ...place(this.map, rows), value: take(values, rows), ...shapes };
      this.mark();
    }

    mark() {
      const here = state.picked !== null && state.picked < this.map[0].length;
      this.ring.data_source.data = place(this.map, here ? [state.picked] : []);
    }

    async show() {
      this.draw();
      this.view = await Bokeh.Plotting.show(this.plot, this.target);
      await this.view.ready;
    }
  }

  class Explorer extends Scatter {
    constructor() {
      const zoom = new Bokeh.WheelZoomTool();
      const tools = ["pan", zoom, "box_zoom", "reset", "save"];
      super(byId("map"), mainMap, ids.length, { tools, toolbar_location: "right", lod_threshold: 20000 });
      this.plot.toolbar.setv({ logo: null, active_scroll: zoom });
      this.paths = this.overlay("segment", { line_color: INK, line_alpha: 0.5 }, { x0: [], y0: [], x1: [], y1: [] });
      this.ghosts = this.overlay("scatter", { size: 7, fill_color: "white", line_color: INK, line_width: 1.5 });
      this.names = this.overlay("text", {
        text_align: "center", text_baseline: "middle", text_font_size: "12px", text_font_style: "bold",
        text_color: INK, background_fill_color: "white", background_fill_alpha: 0.75, padding: [1, 3],
        border_radius: 3,
      }, { x: [], y: [], text: [], y_offset: [] });
      this.plot.on_event("mousemove", (event) => this.hover(event));
      this.plot.on_event("tap", (event) => pick(this.rowAt(event)));
      for (const event of ["rangesupdate", "reset"]) this.plot.on_event(event, () => this.name());
      this.target.addEventListener("mouseleave", () => (byId("tooltip").hidden = true));
    }

    draw() {
      this.seen = project(this.map);
      super.draw();
      this.name();
    }

    mark() {
      super.mark();
      const places = state.picked === null ? [] : repeats.map((map) => place(map, [state.picked]));
      const [x, y] = ["x", "y"].map((axis) => places.map((point) => point[axis][0]));
      const [x0, y0] = ["x", "y"].map((axis) => places.map(() => this.seen[axis][state.picked]));
      this.ghosts.data_source.data = { x, y };
      this.paths.data_source.data = { x0, y0, x1: x, y1: y };
    }

    // Each group's name goes on it, or just above or below where that is free. Zoom in for the rest.
    name() {
      if (!groups || !this.view) return;
      const { x_scale, y_scale } = this.view.frame;
      const [taken, names] = [[], { x: [], y: [], text: [], y_offset: [] }];
      for (const row of byId("names").checked ? groups.anchors : []) {
        const [x, y] = [this.seen.x[row], this.seen.y[row]];
        const text = groups.names[groups.ofRows[row]].replace(/^(.{12}).{2,}(.{12})$/u, "$1…$2");
        const box = { x: x_scale.compute(x), y: y_scale.compute(y), half: 3.7 * text.length + 3 };
        const free = (offset) => !taken.some((other) =>
          Math.abs(other.x - box.x) < other.half + box.half && Math.abs(other.y - box.y - offset) < 16);
        const small = groups.sizes[groups.ofRows[row]] < 0.03 * ids.length;  // the name would hide it
        const y_offset = (small ? [-17, 17] : [0, -17, 17]).find(free);
        if (y_offset === undefined) continue;
        taken.push({ ...box, y: box.y + y_offset });
        for (const [key, value] of Object.entries({ x, y, text, y_offset })) names[key].push(value);
      }
      this.names.data_source.data = names;
    }

    rowAt({ x, y }) {
      const { x_range } = this.plot;
      let [nearest, least] = [null, ((12 * (x_range.end - x_range.start)) / this.target.clientWidth) ** 2];
      for (let row = 0; row < ids.length; row++) {
        const squared = (this.seen.x[row] - x) ** 2 + (this.seen.y[row] - y) ** 2;
        if (squared < least) [nearest, least] = [row, squared];
      }
      return nearest;
    }

    hover(event) {
      const [row, tooltip, box] = [this.rowAt(event), byId("tooltip"), this.target.getBoundingClientRect()];
      tooltip.hidden = row === null;
      if (row === null) return;
      tooltip.replaceChildren(...describe(row));
      Object.assign(tooltip.style, { left: `${box.left + event.sx + 14}px`, top: `${box.top + event.sy + 14}px` });
    }
  }

  async function showCurve(target) {
    const column = target.dataset.curve;
    const plot = Bokeh.Plotting.figure({
      sizing_mode: "stretch_both", tools: [], toolbar_location: null, outline_line_color: null,
      x_axis_label: "Iteration", y_axis_label: { cost: "Cost", alpha: "α" }[column],
    });
    const named = data.curves.filter((curve) => curve.title);
    for (const curve of [...data.curves.filter((curve) => !curve.title), ...named]) {
      const style = curve.title
        ? { line_color: colours.palette[named.indexOf(curve)], line_width: curve === named[0] ? 4 : 1.8 }
        : { line_color: "#b8c0ca" };
      if (column === "cost") style.legend_label = curve.title ?? "Repeats";
      plot.line(curve.iteration, curve[column], style);
    }
    if (column === "alpha") {
      const [, most] = extent(data.curves.flatMap((curve) => curve.alpha));
      plot.y_range = new Bokeh.Range1d({ start: 0, end: Math.max(1.5, 1.1 * most) });
    }
    for (const axis of [...plot.xaxes, ...plot.yaxes]) {
      axis.setv({ axis_label_text_font_style: "normal", minor_tick_line_color: null });
    }
    await Bokeh.Plotting.show(plot, target);
  }

  // ---- Controls

  const rounded = (value) => (Number.isNaN(value) ? "none" : String(Number(value.toPrecision(4))));

  function describe(row) {
    const lines = Object.entries(scales).map(([name, { title, values }]) =>
      `${title}: ${/^(label|column:)/.test(name) ? rounded(values[row]) : values[row].toFixed(2)}`);
    const named = Object.values(groupings).filter((grouping) => grouping === groups || grouping.own);
    lines.unshift(...named.map(({ title, names, ofRows }) => `${title}: ${names[ofRows[row]]}`));
    return [element("b", `Row ${ids[row]}`), ...lines.map((line) => element("div", line))];
  }

  function pick(row) {
    state.picked = row;
    const key = "Small circles show its place in each repeat; it is also ringed in the repeats below.";
    const notes = repeats.length ? [element("p", key, "quiet")] : [];
    byId("picked").replaceChildren(...(row === null ? [] : [...describe(row), ...notes]));
    for (const scatter of scatters) scatter.mark();
  }

  function redraw() {
    const scale = scales[state.colourBy];
    byId("legend").hidden = !groups;
    byId("legend").classList.toggle("plain", Boolean(scale));
    byId("scale").hidden = !scale;
    if (scale) {
      const [ramp, ends, meaning] = byId("scale").children;
      ramp.style.background = `linear-gradient(to right, ${rampOf(scale)})`;
      [scale.dark, scale.light].sort((a, b) => a - b).forEach((end, side) => (ends.children[side].textContent = rounded(end)));
      meaning.textContent = scale.meaning;
    }
    for (const scatter of scatters) scatter.draw();
  }

  function paint(swatch, { shapes, colours }, group) {
    swatch.classList.add(SHAPES[shapes[group]]);
    swatch.style.background = colours[group];
    return swatch;
  }

  function buildLegend() {
    const buttons = groups.named.map((group) => {
      const button = Object.assign(element("button"), { title: groups.names[group], ariaPressed: "false" });
      const size = element("span", groups.sizes[group].toLocaleString("en"), "quiet");
      button.append(paint(element("span", "", "swatch"), groups, group), element("span", groups.names[group], "name"), size);
      button.addEventListener("click", () => {
        state.highlighted = state.highlighted === group ? null : group;
        for (const other of buttons) other.ariaPressed = String(other === button && state.highlighted !== null);
        redraw();
      });
      return button;
    });
    const more = groups.count > groups.named.length ? ` These are the largest of ${groups.count.toLocaleString("en")}.` : "";
    const hint = `Click a group to highlight it.${groups.count > 24 ? " Scroll for more." : ""}${more}`;
    byId("legend").replaceChildren(element("p", hint, "quiet"), ...buttons);
    // Many long names would hide the points, so those wait until they are asked for.
    const letters = groups.anchors.reduce((sum, row) => sum + groups.names[groups.ofRows[row]].length, 0);
    Object.assign(byId("names"), { checked: letters < 400, onchange: () => scatters[0].name() });
    byId("naming").hidden = !letters;
    const short = buttons.length > 12 && groups.named.every((group) => groups.names[group].length < 11);
    byId("legend").classList.toggle("short", short);
  }

  function paintTables() {
    for (const swatch of document.querySelectorAll("[data-code]")) {
      const grouping = groupings[swatch.dataset.grouping] ?? judged;
      const group = grouping?.codes.indexOf(Number(swatch.dataset.code));
      if (group >= 0) paint(swatch, grouping, group);
    }
  }

  function buildControls(solid) {
    const menu = byId("colour-by");
    for (const [name, { title }] of Object.entries({ ...groupings, ...scales })) menu.add(new Option(title, name));
    menu.value = state.colourBy;
    menu.addEventListener("change", () => {
      state.colourBy = menu.value;
      if (groupings[menu.value] && groupings[menu.value] !== groups) {
        [groups, state.highlighted] = [groupings[menu.value], null];
        buildLegend();
      }
      redraw();
    });
    byId("find").addEventListener("change", ({ target }) => {
      const row = ids.indexOf(target.value.trim());
      pick(row < 0 ? null : row);
      if (row < 0 && target.value) byId("picked").textContent = "No row that is drawn here has this id.";
    });
    byId("view").hidden = !solid;
    if (mainMap.length === 3) byId("view").addEventListener("input", () => scatters[0].draw());
    else if (solid) byId("maps").append(byId("view"));
    byId("view").addEventListener("change", redraw);
  }

  // ---- The page, the main map first

  buildControls([data.main, ...Object.values(data.maps)].some(({ low }) => low.length === 3));
  if (groups) buildLegend();
  paintTables();
  redraw();
  const explorer = new Explorer();
  await explorer.show();
  explorer.name();
  for (const target of document.querySelectorAll(".panel")) {
    await new Promise((resume) => setTimeout(resume));
    const map = repeats[target.dataset.repeat] ?? mapOf(unpack(data.maps[target.dataset.map]));
    await new Scatter(target, map, data.panelRows).show();
  }
  for (const target of document.querySelectorAll("[data-curve]")) await showCurve(target);
  document.body.dataset.drawn = "all";
})();
