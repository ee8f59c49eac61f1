// Marks crowd and a finger is wide, so a plot answers for the mark that is nearest to the pointer.

const REACH_PX = 24;

function nameMarks(plot) {
  const marks = [...plot.querySelectorAll(".mark")];
  const places = marks.map(({ style }) => [parseFloat(style.left) / 100, parseFloat(style.top) / 100]);
  const label = html("p", { class: "mark-name", hidden: true });
  plot.append(label);
  let named;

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
    label.textContent = mark.getAttribute("aria-label");
    label.style.left = `${clamp(mark.offsetLeft - label.offsetWidth / 2, 0, plot.clientWidth - label.offsetWidth)}px`;
    const above = mark.offsetTop - label.offsetHeight - 14;
    label.style.top = `${above < 0 ? mark.offsetTop + 14 : above}px`;
  }

  plot.addEventListener("pointermove", (event) => name(nearest(event)));
  plot.addEventListener("mouseleave", () => name(undefined));
  plot.addEventListener("click", (event) => {
    if (event.target.matches(".mark")) return;
    name(nearest(event));
    named?.click();
  });
}
