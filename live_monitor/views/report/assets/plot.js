// Marks crowd and a finger is wide, so a plot answers for the mark that is nearest to the pointer.
// Where items lie on top of each other it says how many there are, and a click lists them.

const REACH_PX = 24;
// As a share of the plot's width, it is about half a mark.
const PILED = 0.017;

function nameMarks(plot) {
  const marks = [...plot.querySelectorAll(".mark")];
  const places = marks.map(({ style }) => [parseFloat(style.left) / 100, parseFloat(style.top) / 100]);
  const label = html("p", { class: "mark-name", hidden: true });
  const list = html("ul", { class: "pile card", hidden: true });
  plot.append(label, list);
  const tallness = plot.clientHeight / plot.clientWidth;
  let named;

  /** The items whose marks lie on this one, with its own. */
  function pileAt(mark) {
    const [x, y] = places[marks.indexOf(mark)];
    return marks.filter((each, at) => each.href && Math.hypot(places[at][0] - x, (places[at][1] - y) * tallness) < PILED);
  }

  const counted = new Set();
  for (const mark of plot.matches(".dense") ? [] : marks) {
    if (!mark.href || counted.has(mark)) continue;
    const pile = pileAt(mark).filter((each) => !counted.has(each));
    for (const each of pile) counted.add(each);
    if (pile[1]) plot.append(html("span", { class: "pile-size", style: mark.style.cssText }, `×${pile.length}`));
  }

  function offer(pile) {
    const entry = (mark) => html("li", {}, html("a", { href: mark.hash }, mark.getAttribute("aria-label")));
    const close = html("button", { class: "link" }, "Close");
    replaceChildren(list, html("li", { class: "heading" }, `${pile.length} items are here`, close), pile.map(entry));
    list.hidden = false;
    list.querySelector("a").focus({ preventScroll: true });
  }

  function nearest({ clientX, clientY }) {
    const { left, top, width, height } = plot.getBoundingClientRect();
    let [found, least] = [undefined, REACH_PX];
    places.forEach(([x, y], index) => {
      // A whole run's mark must not keep the items under it from being opened.
      const handicap = marks[index].href ? 0 : REACH_PX / 4;
      const distance = Math.hypot(left + x * width - clientX, top + y * height - clientY) + handicap;
      if (distance < least) [found, least] = [marks[index], distance];
    });
    return found;
  }

  function name(mark) {
    named?.classList.remove("named-mark");
    named = mark;
    label.hidden = !mark;
    plot.style.cursor = mark?.href ? "pointer" : "";
    if (!mark) return;
    mark.classList.add("named-mark");
    const others = mark.href ? pileAt(mark).length - 1 : 0;
    label.textContent = mark.getAttribute("aria-label") + (others ? `, and ${others} more here` : "");
    label.style.left = `${clamp(mark.offsetLeft - label.offsetWidth / 2, 0, plot.clientWidth - label.offsetWidth)}px`;
    const above = mark.offsetTop - label.offsetHeight - 14;
    label.style.top = `${above < 0 ? mark.offsetTop + 14 : above}px`;
  }

  plot.addEventListener("pointermove", (event) => name(list.hidden ? nearest(event) : undefined));
  plot.addEventListener("mouseleave", () => name(undefined));
  plot.addEventListener("keydown", ({ key }) => key === "Escape" && (list.hidden = true));
  // The list stays while its items are opened, so that Back returns to it.
  plot.parentNode.addEventListener("click", (event) => {
    if (event.target.closest("a")) return;
    const mark = list.hidden ? nearest(event) : undefined;
    const pile = mark?.href ? pileAt(mark) : [];
    list.hidden = true;
    name(pile[1] ? undefined : mark);
    if (pile[1]) offer(pile);
    else pile[0]?.click();
  });
}
