// The table of items: filtered and sorted as the view says, and drawn a page at a time.

const PAGE_ROWS = 10;
// Where its columns would have less room than this, each row becomes a card.
const NAMES_PX = 440;
const FIGURE_PX = 98;
const KINDS = {
  failed: ["Failed", (item) => item.state === "failed"],
  doubtful: ["Doubtful", (item) => item.state === "doubtful"],
  untrusted: ["Not timed reliably", (item) => item.untrusted],
  warned: ["With a warning", (item) => item.warnings.length > 0],
};

// Those of Latin, Greek and Cyrillic, and the vowel points of Hebrew and Arabic. Other scripts' marks are letters.
const ACCENTS = /[\u0300-\u036f\u0591-\u05bd\u05c1\u05c2\u064b-\u065f\u0670]/g;
// Unicode does not take these apart.
const PLAIN_LETTERS = { ł: "l", ø: "o", đ: "d", ħ: "h", ı: "i", ß: "ss", æ: "ae", œ: "oe", ς: "σ", "’": "'" };
const UNPLAIN = new RegExp(`[${Object.keys(PLAIN_LETTERS).join("")}]`, "g");

function unaccented(text) {
  const bare = text.normalize("NFKD").toLowerCase().replace(ACCENTS, "");
  return bare.replace(UNPLAIN, (letter) => PLAIN_LETTERS[letter]).normalize("NFC");
}

/** All that a search looks through. */
const textOf = ({ id, cause, reason, reference, sourceText, transcript, systemText, warnings, routine }) =>
  [id, cause, reason, reference, sourceText, transcript, systemText, ...warnings, ...routine].join("\n");

class ItemTable {
  constructor(data, change) {
    const { runs, items } = data;
    this.runs = runs;
    this.items = items.toSorted((a, b) => a.rank - b.rank);
    [this.worst] = this.items;
    this.columns = columnsOf(data);

    const sortBy = (sort, order) => change({ sort, order, page: "" });
    for (const column of this.columns) {
      // The worst come first on the first click.
      const [first, second] = column.orders;
      const click = () => sortBy(column.name, column.heading.getAttribute("aria-sort") === first ? second : first);
      const button = html("button", { click, title: column.title }, column.label);
      column.heading = html("th", { scope: "col", class: column.kind }, button);
    }
    replaceChildren(
      byId("item-headings"),
      this.columns.map((column) => column.heading),
    );

    const option = (value, label) => html("option", { value }, label);
    const orders = ({ name, label, orders }) => orders.map((order) => option(`${order} ${name}`, `${label}, ${order}`));
    const kinds = Object.entries(KINDS).map(([name, [label, has]]) =>
      option(name, `${label} (${items.filter(has).length})`),
    );
    replaceChildren(byId("sort"), option("", "Worst first"), this.columns.map(orders));
    replaceChildren(byId("show"), option("", "All items"), kinds);
    replaceChildren(
      byId("only"),
      option("", `All ${data.noun.toLowerCase()}s`),
      runs.map((name) => option(name, name)),
    );
    byId("sort").addEventListener("input", ({ target: { value } }) => {
      const [order, ...name] = value.split(" ");
      sortBy(name.join(" "), order);
    });
    for (const id of ["search", "only", "show"]) {
      byId(id).addEventListener("input", () => change({ [id]: byId(id).value, page: "" }));
    }
    for (const [id, step] of Object.entries({ "page-back": -1, "page-on": 1 })) {
      const turn = () => change({ page: String(clamp(this.page + step, 1, this.pages)) });
      byId(id).addEventListener("click", () => steadily(byId(id), turn));
    }

    const figures = this.columns.filter((column) => column.kind === "number").length;
    const narrow = matchMedia(`(max-width: ${NAMES_PX + FIGURE_PX * figures}px)`);
    narrow.onchange = () => byId("item-table").classList.toggle("stacked", narrow.matches);
    narrow.onchange();
  }

  /** A view's settings. One that this report lacks is undefined. */
  settings({ only, show, sort, order, search = "" }) {
    const column = this.columns.find(({ name }) => name === sort);
    return {
      column,
      order: column?.orders.includes(order) ? order : column?.orders[0],
      run: this.runs.find((name) => isNamed(name, only)),
      kind: Object.keys(KINDS).find((name) => name === show),
      search,
    };
  }

  /** Items with no figure come last in either order. */
  rowsOf({ column, order, run, kind, search }) {
    const wanted = unaccented(search.trim());
    const rows = this.items.filter(
      (item) =>
        (!run || this.runs[item.run] === run) &&
        (!kind || KINDS[kind][1](item)) &&
        (!wanted || (item.searched ??= unaccented(textOf(item))).includes(wanted)),
    );
    if (!column) return rows;
    const compare = column.compare ?? ((a, b) => a - b);
    return rows.sort((first, second) => {
      const [a, b] = [column.key(first), column.key(second)];
      if (a === null || b === null) return (a === null) - (b === null);
      return order === "descending" ? compare(b, a) : compare(a, b);
    });
  }

  /** The page that holds an item, as the address gives it. It stays as it is if the item is filtered out. */
  pageOf(view, item) {
    const index = this.rowsOf(this.settings(view)).indexOf(item);
    return index < 0 ? (view.page ?? "") : index < PAGE_ROWS ? "" : String(Math.floor(index / PAGE_ROWS) + 1);
  }

  /** From an item that is filtered out, the next is the first row. */
  neighbour(step) {
    return this.rows[this.rows.indexOf(this.selected) + step];
  }

  /** Returns the parts of the view that name what this report lacks. */
  show(view, selected) {
    const settings = this.settings(view);
    const { column, order, run, kind, search } = settings;
    const values = { search, only: run, show: kind, sort: column && `${order} ${column.name}` };
    for (const [id, value = ""] of Object.entries(values)) if (byId(id).value !== value) byId(id).value = value;
    for (const each of this.columns) each.heading.setAttribute("aria-sort", each === column ? order : "none");

    this.selected = selected;
    this.rows = this.rowsOf(settings);
    this.pages = Math.max(1, Math.ceil(this.rows.length / PAGE_ROWS));
    this.page = clamp(parseInt(view.page) || 1, 1, this.pages);
    this.drawPage(column ? "" : ": failed, doubtful, incomplete, then slowest first");
    const parts = Object.entries({ only: "run", show: "kind of item", sort: "column" });
    const lacking = parts.filter(([key]) => view[key] && !values[key]);
    return Object.fromEntries(lacking.map(([key, what]) => [key, `${what} “${view[key]}”`]));
  }

  drawPage(order) {
    const first = (this.page - 1) * PAGE_ROWS;
    const shown = this.rows.slice(first, first + PAGE_ROWS);
    const row = (item) => {
      const cells = this.columns.map(({ kind, label, cell }) =>
        html("td", { class: kind, "data-label": label }, cell(item)),
      );
      const click = (event) => event.target.closest("a") || cells[0].firstChild.click();
      return html("tr", { class: item.state, "aria-current": item === this.selected ? "true" : null, click }, cells);
    };
    replaceChildren(byId("item-rows"), shown.map(row));
    const [from, to, total] = [first + 1, first + shown.length, this.rows.length].map((n) => n.toLocaleString("en"));
    byId("page-range").textContent = shown.length ? `${from}–${to} of ${total}${order}` : "No item matches";
    // A button that became `disabled` would drop the keyboard's focus.
    byId("page-back").setAttribute("aria-disabled", this.page === 1);
    byId("page-on").setAttribute("aria-disabled", this.page === this.pages);
  }
}

function columnsOf({ runs, noun, metrics, columns }) {
  const [UP, DOWN] = [
    ["ascending", "descending"],
    ["descending", "ascending"],
  ];
  const figureColumn = ({ name, label, title, better }, index) => ({
    ...{ name, label, title, kind: "number", orders: better === "higher" ? UP : DOWN },
    key: ({ figures }) => (isMeasured(figures[index]) ? figures[index][0] : null),
    cell: ({ figures }) =>
      isMeasured(figures[index]) ? figures[index][1] : html("abbr", { class: "null", title: figures[index] }, "n/a"),
  });
  const gravity = ({ state, untrusted, warnings }) =>
    ({ failed: 1e4, doubtful: 1e3, ok: 0 })[state] + 100 * untrusted + warnings.length;
  return [
    {
      ...{ name: "item", label: "Item", kind: "id", orders: UP },
      key: (item) => item.id,
      compare: new Intl.Collator(undefined, { numeric: true }).compare,
      cell: (item) => itemLink(item, runs, {}, html("bdi", {}, item.id)),
    },
    runs.length > 1 && {
      ...{ name: "run", label: noun, kind: "of-run", orders: UP },
      key: (item) => item.run,
      cell: (item) => runLabel(item.run, runs[item.run]),
    },
    {
      ...{ name: "notes", label: "Notes", kind: "notes", orders: DOWN },
      key: gravity,
      cell: (item) => [badges(item), item.recorded && !item.audio && html("span", { class: "note" }, "audio left out")],
    },
    ...metrics.slice(0, columns).map(figureColumn),
    {
      ...{ name: "length", label: "Length", kind: "number", orders: DOWN },
      key: (item) => item.duration,
      cell: (item) => clock(item.duration, 1),
    },
  ].filter(Boolean);
}
