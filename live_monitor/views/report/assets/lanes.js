// The rows of a timeline. Everything is placed in seconds, and the CSS variable --px says how wide a second is.

const WAVE_PIECE_S = 20;
const WORD_ROWS = 5;
const WORD_PADDING_PX = 14;
const WIDEST_WORD_PX = 240;

// What is said of a word in a stretch of each kind.
const FAULTS = {
  missed: "which never arrived",
  repeat: "which was said before",
  untranslated: "which was left in the source's language",
  foreign: "which is in another language",
  added: "which translates nothing that was said",
  invented: "which translates no sentence",
};

const spanning = (start, end) => `--at:${Math.max(0, start)};--for:${end - Math.max(0, start)}`;

/** `faults` are the stretches that were missed or added. Each is hatched, and named. */
function speechLane(side, label, spans, faults, peaks, peaksPerSecond) {
  return html(
    "div",
    { class: `lane speech ${side} ${peaks ? "with-wave" : ""}` },
    spans.map(([start, end]) => html("div", { class: "span", style: spanning(start, end) })),
    peaks && waveform(atob(peaks), peaksPerSecond),
    faults.map(({ kind, start, end }) =>
      html("p", { class: `span fault ${kind}`, style: spanning(start, end) }, html("b", {}, kind)),
    ),
    html("span", { class: "lane-name" }, label),
  );
}

/** In pieces, so that a browser paints only what is in view. */
function waveform(peaks, perSecond) {
  const pieces = [];
  for (let first = 0; first < peaks.length; first += WAVE_PIECE_S * perSecond) {
    const piece = peaks.slice(first, first + WAVE_PIECE_S * perSecond);
    const bars = Array.from(piece, (peak, at) => `M${at + 0.5} -${peak.charCodeAt(0)}V${peak.charCodeAt(0)}`);
    const style = spanning(first / perSecond, (first + piece.length) / perSecond);
    const box = { class: "span wave", style, viewBox: `0 -270 ${piece.length} 540`, preserveAspectRatio: "none" };
    pieces.push(svg("svg", box, svg("path", { d: bars.join("") })));
  }
  return pieces;
}

/** Sentences that were translated as one are a single group. */
function sentenceGroups(sentences) {
  const groups = [];
  for (const sentence of sentences) {
    const last = groups.at(-1);
    if (last && sentence.lag !== null && last.lag !== null && last.group === sentence.group) {
      last.end = sentence.end;
      last.words = [Math.min(last.words[0], sentence.words[0]), Math.max(last.words[1], sentence.words[1])];
      last.members.push(sentence);
    } else groups.push({ ...sentence, members: [sentence] });
  }
  return groups;
}

/** A band from each source sentence down to the words that translate it, under any links between words. */
function linkLane(groups, words, wordLinks) {
  const bands = groups.map(({ start, end, lag, words: [first, last] }) => {
    if (lag === null || last <= first || last > words.length) {
      return html("div", { class: "span dropped", style: spanning(start, end) }, "not translated");
    }
    const [from, to] = [Math.max(0, words[first][1]), words[last - 1][2]];
    const [left, right] = [Math.min(start, from), Math.max(end, to)];
    const box = { class: "span", style: spanning(left, right), viewBox: `${left} 0 ${right - left} 1` };
    const band = svg("polygon", { points: `${start},0 ${end},0 ${to},1 ${from},1` });
    return svg("svg", { ...box, preserveAspectRatio: "none" }, band);
  });
  return html("div", { class: "lane links" }, bands, wordLinks);
}

/** A line from the start of each source word down to the start of the word that translates it. */
class WordLinkLane {
  constructor(links, sourceWords, words) {
    this.links = links.map(([source, word]) => {
      const [[said, from], [heard, at]] = [sourceWords[source], words[word]];
      const to = Math.max(0, at);
      const [left, width] = [Math.min(from, to), Math.max(0.02, Math.abs(to - from))];
      const box = { class: "span", style: spanning(left, left + width), viewBox: `${left} 0 ${width} 1` };
      const title = svg("title", {}, `${said} → ${heard}: ${(at - from).toFixed(2)} s`);
      const line = svg("line", { x1: from, y1: 0, x2: to, y2: 1 }, title);
      return { source, word, line, picture: svg("svg", { ...box, preserveAspectRatio: "none" }, line) };
    });
    this.current = [];
    const pictures = this.links.map((link) => link.picture);
    this.element = html("div", { class: "word-links" }, pictures);
  }

  /** Lights the links of one chip, or of none, and returns them. `end` is "source" or "word", as the chip is. */
  light(chip, end) {
    for (const { line } of this.current) line.classList.remove("current");
    this.current = chip ? this.links.filter((link) => chip.first <= link[end] && link[end] <= chip.last) : [];
    for (const { line } of this.current) line.classList.add("current");
    return this.current;
  }
}

/** Words as buttons at their times. Tab reaches one of them, and the arrow keys the others. */
class WordLane {
  constructor(label, words, item, faults, onPick, kind = "words") {
    // Text often arrives several words at a time.
    this.chips = [];
    words.forEach(([text, start, end], index) => {
      const last = this.chips.at(-1);
      const fault = faults.find(({ words }) => words[0] <= index && index < words[1])?.kind;
      if (last?.start === start && last.fault === fault) {
        Object.assign(last, { text: last.text + item.space + text, end, last: index });
      } else this.chips.push({ text, start, end, fault, first: index, last: index });
    });
    const ruler = document.createElement("canvas").getContext("2d");
    ruler.font = `13px ${getComputedStyle(document.body).fontFamily}`;
    this.chips.forEach((chip, index) => {
      chip.width = Math.min(WIDEST_WORD_PX, ruler.measureText(chip.text).width + WORD_PADDING_PX);
      const title = `${chip.text} at ${clock(chip.start, 2)}${chip.fault ? `, ${FAULTS[chip.fault]}` : ""}`;
      const attributes = { class: chip.fault ? `word fault ${chip.fault}` : "word", style: `--at:${Math.max(0, chip.start)}` };
      chip.button = html("button", { ...attributes, title, tabindex: index ? -1 : 0, dir: "auto" }, chip.text);
      chip.button.dataset.index = index;
    });
    this.current = [];
    this.focused = 0;
    const click = (event) => {
      const chip = this.chips[event.target.dataset.index];
      if (!chip) return;
      event.stopPropagation();
      this.focus(Number(event.target.dataset.index));
      onPick(chip.start, this);
    };
    const attributes = { class: `lane ${kind}`, role: "toolbar", "aria-label": label, lang: item.language };
    const buttons = this.chips.map((chip) => chip.button);
    this.element = html("div", { ...attributes, click, keydown: (event) => this.onKey(event) }, buttons);
  }

  focus(index) {
    this.chips[this.focused].button.tabIndex = -1;
    this.focused = clamp(index, 0, this.chips.length - 1);
    this.chips[this.focused].button.tabIndex = 0;
    this.chips[this.focused].button.focus();
  }

  onKey(event) {
    const target = { ArrowLeft: this.focused - 1, ArrowRight: this.focused + 1, Home: 0, End: Infinity }[event.key];
    if (target === undefined || event.altKey || event.metaKey) return;
    event.preventDefault();
    this.focus(target);
  }

  /** Each word takes the first row with room. One that finds none shrinks to a tick. */
  arrange(pixelsPerSecond) {
    const rowEnds = [];
    for (const { start, width, button } of this.chips) {
      const left = Math.max(0, start) * pixelsPerSecond;
      const free = rowEnds.findIndex((end) => end <= left);
      const row = free < 0 ? rowEnds.length : free;
      if (row < WORD_ROWS) rowEnds[row] = left + width;
      button.classList.toggle("crowded", row >= WORD_ROWS);
      button.style.setProperty("--row", row);
    }
    this.element.style.setProperty("--rows", rowEnds.length);
  }

  /** The chip that is being said at that moment, if any. */
  chipAt(seconds) {
    const last = this.chips[countStarted(this.chips, seconds, (chip) => chip.start) - 1];
    return last && seconds <= last.end + 0.3 ? last : null;
  }

  chipOf(wordIndex) {
    return this.chips[countStarted(this.chips, wordIndex, (chip) => chip.first) - 1];
  }

  light(chips) {
    for (const { button } of this.current) button.classList.remove("current");
    this.current = chips.filter(Boolean);
    for (const { button } of this.current) button.classList.add("current");
  }
}
