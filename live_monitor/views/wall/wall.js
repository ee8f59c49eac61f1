"use strict";

const INTERVAL_MS = 500;
const LOST_AFTER_MS = 3000;
const WORST_FIRST = ["bad", "stale", "warn", "idle", "good"];
const TILE_SHAPE = 1.6;

const find = (selector, within = document) => within.querySelector(selector);
const languages = new Intl.DisplayNames("en", { type: "language" });
let latest = null;
let answered = { wall: Date.now(), steady: performance.now() };

// One clock can be set back, and the other stops while a device sleeps.
const ageMs = () => Math.max(Date.now() - answered.wall, performance.now() - answered.steady);

function write(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

function writeWords(paragraph, runs) {
  const spans = runs.map(([text, kind]) => Object.assign(document.createElement("span"), { textContent: text, className: kind }));
  paragraph.replaceChildren(...spans);
}

function nameOf({ name, language }) {
  try {
    return name === language ? languages.of(language) : `${languages.of(language)} (${name})`;
  } catch {
    return name;
  }
}

function drawTrend(box, { trend_s: lags, budget_s: budget, span }) {
  const most = Math.max(1, ...lags);
  const mark = budget ?? Math.ceil(most);
  const top = Math.max(1.05 * most, 1.25 * mark);
  const y = (lag) => (100 * (1 - Math.max(lag, 0) / top)).toFixed(1);
  let line = "";
  let area = "";
  lags.forEach((lag, at) => {
    if (lag === null) return;
    const [begins, ends] = [(lags[at - 1] ?? null) === null, (lags[at + 1] ?? null) === null];
    const step = `${begins ? `${at},${y(lag)} ` : ""}${at + 1},${y(lag)} `;
    line += (begins ? "M" : "") + step;
    area += (begins ? `M${at},100 ` : "") + step + (ends ? "V100Z" : "");
  });
  find("svg", box).setAttribute("viewBox", `0 0 ${lags.length} 100`);
  find(".line", box).setAttribute("d", line);
  find(".area", box).setAttribute("d", area);
  find(".budget", box).setAttribute("d", budget === null ? "" : `M0,${y(budget)}H${lags.length}`);
  find(".scale", box).style.top = `${y(mark)}%`;
  write(find(".scale", box), budget === null ? `${mark} s` : `budget ${budget} s`);
  write(find(".span", box), `last ${span}`);
}

function drawTile(article, tile) {
  article.className = tile.level;
  write(find("h2", article), nameOf(tile));
  write(find(".state", article), tile.state);
  write(find(".lag b", article), tile.lag_s === null ? "–" : `${tile.lag_s.toFixed(tile.lag_s < 100 ? 1 : 0)} s`);
  write(find(".lag span", article), tile.lag_name);
  write(find(".delivered b", article), tile.delivered_share === null ? "–" : `${Math.round(100 * tile.delivered_share)}%`);
  write(find(".alert", article), [...tile.alerts, tile.detail].filter(Boolean).join(" · "));
  drawTrend(find(".trend", article), tile);
  find(".words p", article).lang = tile.language;
  writeWords(find(".words p", article), tile.words);
}

// The number of columns that makes the tiles largest.
function layOut(main) {
  const count = main.children.length;
  const height = innerHeight - main.offsetTop;
  const size = (columns) => Math.min(main.clientWidth / columns / TILE_SHAPE, height / Math.ceil(count / columns));
  let best = 1;
  for (let columns = 2; columns <= Math.min(count, main.clientWidth / 280); columns++) {
    if (size(columns) > size(best)) best = columns;
  }
  main.style.setProperty("--columns", best);
}

function summaryOf(tiles) {
  if (!tiles.length) return ["idle", "Starting"];
  const level = WORST_FIRST.find((each) => tiles.some((tile) => tile.level === each));
  if (level === "good") return [level, tiles.length > 1 ? `All ${tiles.length} are live` : "Live"];
  if (level === "idle") return [level, `${tiles.filter((tile) => tile.level === "good").length} of ${tiles.length} live`];
  const troubled = tiles.filter((tile) => !["good", "idle"].includes(tile.level));
  return [level, `Check ${troubled.length > 3 ? `${troubled.length} of ${tiles.length}` : troubled.map(nameOf).join(", ")}`];
}

function draw() {
  const isLost = ageMs() > LOST_AFTER_MS;
  const unknown = { level: "stale", state: "no data", detail: "", lag_s: null, delivered_share: null, alerts: [] };
  const tiles = (latest?.tiles ?? []).map((tile) => (isLost ? { ...tile, ...unknown } : tile));
  const since = new Date(answered.wall).toLocaleTimeString("en-GB");
  const [level, summary] = isLost ? ["stale", `No data since ${since}. Reconnecting…`] : summaryOf(tiles);
  document.body.className = isLost ? "lost" : "";
  document.title = `${summary} · live-monitor`;
  find("#summary").className = level;
  write(find("#summary"), summary);
  write(find("#system"), latest?.system ?? "");
  write(find("#clock"), new Date().toLocaleTimeString("en-GB"));
  if (latest?.source.length) find("#source").hidden = false;
  find("#source").className = tiles.every((tile) => tile.level === "stale") ? "stale" : "";
  writeWords(find("#source p"), latest?.source ?? []);

  const main = find("main");
  while (main.children.length > tiles.length) main.lastElementChild.remove();
  while (main.children.length < tiles.length) main.append(find("template").content.firstElementChild.cloneNode(true));
  tiles.forEach((tile, at) => drawTile(main.children[at], tile));
  layOut(main);
}

async function ask() {
  // An answer is as old as its question, or one that was held up would pass for new.
  const asked = { wall: Date.now(), steady: performance.now() };
  try {
    const response = await fetch("state.json", { cache: "no-store", signal: AbortSignal.timeout(LOST_AFTER_MS) });
    const state = await response.json();
    if (!response.ok || !Array.isArray(state.tiles)) throw new Error("not the wall's answer");
    if (latest && state.page !== latest.page) return location.reload();
    [latest, answered] = [state, asked];
    draw();
  } catch {
    // The age of the data tells of it.
  }
  setTimeout(ask, INTERVAL_MS);
}

setInterval(() => ageMs() > LOST_AFTER_MS && draw(), INTERVAL_MS);
document.addEventListener("visibilitychange", draw);
addEventListener("resize", draw);
ask();
