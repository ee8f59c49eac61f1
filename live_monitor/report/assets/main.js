// Ties the table to the open item. The address names that item, so a link to it can be shared.

const data = JSON.parse(byId("data").textContent);
data.items.forEach((item, number) => (item.number = number));
const table = new ItemTable(data);
const itemView = new ItemView(data);

const itemAt = (hash) => data.items[/^#item-(\d+)$/.exec(hash)?.[1]];

function openItem(item) {
  if (item !== itemView.item) itemView.show(item);
  table.select(item);
}

function goTo(item) {
  openItem(item);
  byId("item").scrollIntoView();
  byId("item-title").focus({ preventScroll: true });
}

addEventListener("hashchange", () => itemAt(location.hash) && goTo(itemAt(location.hash)));
// A link to the item that the address already names changes no hash.
addEventListener("click", (event) => {
  const hash = event.target.closest?.("a")?.getAttribute("href");
  if (hash === location.hash && itemAt(hash)) goTo(itemAt(hash));
});
for (const [id, step] of [
  ["item-back", -1],
  ["item-on", 1],
]) {
  byId(id).addEventListener("click", () => {
    const item = table.neighbour(step);
    if (!item) return;
    openItem(item);
    history.replaceState(null, "", `#item-${item.number}`);
  });
}

if (itemAt(location.hash)) goTo(itemAt(location.hash));
else openItem(table.rows[0]);
