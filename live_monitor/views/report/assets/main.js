// The address holds the whole view: the open item, and the table's filters, order and page.
// Every control changes the address and the page is drawn from it, so Back, a reload and a shared link all work.

const data = JSON.parse(byId("data").textContent);
const table = new ItemTable(data, change);
const itemView = new ItemView(data);
let view;
/** The parts of the view that name what this report lacks, each with words for that. */
let unknown;

const viewIn = (hash) => Object.fromEntries(new URLSearchParams(hash.slice(1)));

/** The item that a view names. With none named it is the worst, and with no run the first that has it. */
function itemOf({ item: id, run }) {
  if (!id) return table.worst;
  return data.items.find((item) => isNamed(item.id, id) && (!run || isNamed(data.runs[item.run], run)));
}

function draw() {
  const { item: id, run, search, only, show, sort, order, page, ...others } = view;
  const strange = Object.keys(others);
  // An address that cannot be read may have meant an item, so no other is shown in its place.
  const item = strange.length && !id ? undefined : itemOf(view);
  unknown = {
    ...(id && !item && { item: `item “${id}”${run ? ` in “${run}”` : ""}` }),
    ...table.show(view, item),
    ...Object.fromEntries(strange.map((key) => [key, `“${key}”`])),
  };
  const lacking = Object.values(unknown).join(", ");
  byId("unknown").textContent = lacking && `The address names what this report does not have: ${lacking}.`;
  byId("item").hidden = !item;
  if (!item) itemView.player.load(null);
  if (item && item !== itemView.item) itemView.show(item);
  itemView.item = item;
  byId("item-back").setAttribute("aria-disabled", !table.neighbour(-1));
  byId("item-on").setAttribute("aria-disabled", !table.neighbour(1));
}

/** Only following a link is a step in the history. Typing and sorting amend the current one. */
function change(parts, how = "replaceState") {
  const kept = Object.entries(view).filter(([key]) => !Object.hasOwn(unknown, key));
  view = { ...Object.fromEntries(kept), ...parts };
  if (parts.item) view.page = table.pageOf(view, itemOf(view));
  view = Object.fromEntries(Object.entries(view).filter(([, value]) => value));
  draw();
  const hash = `#${new URLSearchParams(view)}`;
  history[hash === location.hash ? "replaceState" : how]({}, "", hash);
}

/** Scrolls to what these parts of an address are about. */
function reveal({ item, show }) {
  const toItem = item && !show && !byId("unknown").textContent;
  byId(toItem ? "item" : "items").scrollIntoView();
  if (toItem) byId("item-title").focus({ preventScroll: true });
}

function readAddress() {
  view = viewIn(location.hash);
  // A step that we made has its page in the address, and the browser restores its scroll.
  const typed = !history.state && location.hash;
  if (typed && view.item && !view.page) view.page = table.pageOf(view, itemOf(view));
  draw();
  if (typed) reveal(view);
  else if (history.state?.leftBy) refocus(history.state.leftBy);
}

/** The table's links are drawn anew, so a link is known by where it is and where it leads. */
function refocus({ within, hash }) {
  const link = [...(byId(within) ?? document).querySelectorAll("a")].find((each) => each.hash === hash);
  link?.focus({ preventScroll: true });
}

addEventListener("popstate", () => {
  readAddress();
  // Forward, to a step that was not left by a link.
  if (view.item && history.state && !history.state.leftBy) byId("item-title").focus({ preventScroll: true });
});
// A row looks and acts like a button, though its link would let Space scroll the page.
byId("item-rows").addEventListener("keydown", (event) => {
  if (event.key !== " " || event.repeat) return;
  event.preventDefault();
  event.target.click();
});
addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const parts = viewIn(link.hash);
  history.replaceState({ leftBy: { within: link.closest("[id]")?.id, hash: link.hash } }, "");
  if (link.closest("#item-runs")) {
    steadily(byId("item-runs"), () => change(parts, "pushState"));
    byId("item-runs").querySelector("[aria-current]").focus({ preventScroll: true });
  } else {
    change(parts, "pushState");
    reveal(parts);
    if (link.dataset.at) itemView.player.seek(Number(link.dataset.at));
  }
});
for (const [id, step] of Object.entries({ "item-back": -1, "item-on": 1 })) {
  byId(id).addEventListener("click", () => {
    const item = table.neighbour(step);
    if (item) steadily(byId(id), () => change(naming(item, data.runs)));
  });
}

for (const plot of document.querySelectorAll(".plot:has(.mark)")) nameMarks(plot);
readAddress();
