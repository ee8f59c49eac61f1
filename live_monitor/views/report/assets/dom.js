// Small tools that the other scripts share. Strings only ever become text nodes, never markup.

const byId = (id) => document.getElementById(id);

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value !== null && value !== undefined) node.setAttribute(name, value);
  }
  for (const child of children.flat(2)) if (child) node.append(child);
  return node;
}

const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);

const SVG_NAMESPACE = byId("play-icon").namespaceURI;
const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS(SVG_NAMESPACE, tag), attributes, children);

const replaceChildren = (node, ...children) => {
  node.replaceChildren();
  filled(node, {}, children);
};

const clamp = (value, low, high) => Math.min(high, Math.max(low, value));

/** Keeps `anchor` where it is on the screen, whatever `redraw` does to the page above it. */
function steadily(anchor, redraw) {
  const { top } = anchor.getBoundingClientRect();
  redraw();
  scrollBy(0, anchor.getBoundingClientRect().top - top);
}

/** Seconds as 1:05, or as 1:05.25 given `digits`. */
function clock(seconds, digits = 0) {
  const rounded = Number(Math.max(0, seconds).toFixed(digits));
  return `${Math.floor(rounded / 60)}:${(rounded % 60).toFixed(digits).padStart(digits ? digits + 3 : 2, "0")}`;
}

/** How many of `sorted` start at or before `seconds`. A browser may round a seek down by a little. */
function countStarted(sorted, seconds, startOf) {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (startOf(sorted[middle]) <= seconds + 0.002) low = middle + 1;
    else high = middle;
  }
  return low;
}

const RUN_COLOURS = 6;
const runLabel = (run, name) => html("span", { class: `run run-${run % RUN_COLOURS}` }, html("bdi", {}, name));

/** The parts of an address that name an item, and a link to them. */
const naming = (item, runs) => ({ item: item.id, run: runs[item.run] });
const itemLink = (item, runs, attributes, ...children) =>
  html("a", { href: `#${new URLSearchParams(naming(item, runs))}`, ...attributes }, children);
/** An address cannot hold a lone surrogate, as a file's name can. */
const isNamed = (name, given) => name === given || name.replace(/\p{Surrogate}/gu, "\ufffd") === given;

/** A figure is a value with its text, or the reason that there is none. */
const isMeasured = (figure) => typeof figure !== "string";

function badges(item) {
  const count = item.warnings.length;
  return [
    item.state !== "ok" && html("span", { class: `badge ${item.state}` }, `${item.state}: ${item.cause}`),
    item.untrusted && html("span", { class: "badge warn" }, "not timed reliably"),
    count > 0 && html("span", { class: "badge warn" }, count === 1 ? "1 warning" : `${count} warnings`),
  ];
}
