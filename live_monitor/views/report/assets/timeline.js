// One item's timeline: a strip that scrolls and zooms, under an overview of the whole.

const READABLE_PX_PER_S = 80;
const LEAST_FITTED_PX_PER_S = 45;
// On a phone, a word and its translation should still be in view together.
const LEAST_IN_VIEW_S = 6;
const MOST_PX_PER_S = 640;
const LEAST_PX_PER_S = 10;
const RIGHT_MARGIN_PX = 50;

/** The seconds until an item's last sound or word. */
function durationOf({ duration, audio, words, textWords, heardSpeech, sentences }) {
  const ends = [words.at(-1)?.[2], textWords.at(-1)?.[2], heardSpeech.at(-1)?.[1], sentences.at(-1)?.end];
  return Math.max(1, duration, audio?.duration ?? 0, ...ends.map((end) => end ?? 0));
}

class Timeline {
  constructor(player, peaksPerSecond) {
    this.player = player;
    this.peaksPerSecond = peaksPerSecond;
    [this.view, this.strip, this.overview] = ["view", "strip", "overview"].map(byId);
    this.strip.addEventListener("click", (event) => {
      this.pick((event.clientX - this.strip.getBoundingClientRect().left) / this.pixelsPerSecond);
    });
    this.overview.addEventListener("click", (event) => {
      const { left, width } = this.overview.getBoundingClientRect();
      this.pick(((event.clientX - left) / width) * this.extent);
    });
    this.overview.addEventListener("keydown", (event) => this.onKey(event));
    this.view.addEventListener("scroll", () => this.showView());
    byId("zoom-in").addEventListener("click", () => this.zoom(this.pixelsPerSecond * 1.6));
    byId("zoom-out").addEventListener("click", () => this.zoom(this.pixelsPerSecond / 1.6));
    addEventListener("resize", () => this.twins && this.view.clientWidth !== this.viewWidth && this.fit());
  }

  /** `twins` are the calls of the same source in every run. They share a scale, so that the eye can compare them. */
  show(item, twins) {
    const { audio, words, textWords, sourceWords, sourceSpeech, links, missed, added } = item;
    const heardSpeech = item.heardSpeech.length ? item.heardSpeech : words.map(([, start, end]) => [start, end]);
    const kept = this.twins?.includes(item) && [this.pixelsPerSecond, this.view.scrollLeft];
    this.twins = twins;
    this.duration = Math.max(...twins.map(durationOf));
    const pick = (seconds, lane) => this.pick(seconds, lane === this.spoken);
    const surplus = [...added, ...item.invented.map((each) => ({ ...each, kind: "invented" }))];
    const heard = words.length ? new WordLane("Words heard", words, item, surplus, pick) : null;
    const written = textWords.length
      ? new WordLane("The system's text", textWords, item, heard ? [] : surplus, pick)
      : null;
    const spoken = sourceWords.length
      ? new WordLane("The source's words", sourceWords, { ...item, language: "" }, missed, pick, "source-words")
      : null;
    this.wordLanes = [spoken, heard, written].filter(Boolean);
    [this.spoken, this.translated] = [spoken, heard ?? written];
    this.followsSource = false;
    this.lit = new Map();
    this.wordLinks = links.length ? new WordLinkLane(links, sourceWords, heard ? words : textWords) : null;
    const groups = sentenceGroups(item.sentences);
    const sentenceSpans = item.sentences.map(({ start, end }) => [start, end]);
    // A log says how long its source was, but not where the speech is.
    const known = sourceSpeech.length || item.recorded;
    const source = known ? sourceSpeech : sentenceSpans.length ? sentenceSpans : [[0, item.duration]];
    const sentAudio = heard || heardSpeech.length || !written;

    this.ruler = html("div", { class: "lane ruler", "aria-hidden": true });
    this.cursor = html("div", { class: "cursor" });
    replaceChildren(
      this.strip,
      this.ruler,
      spoken?.element,
      speechLane("source", "Source", source, missed, audio?.peaks[0], this.peaksPerSecond),
      (groups.length > 0 || this.wordLinks) && linkLane(groups, heard ? words : textWords, this.wordLinks?.element),
      sentAudio && speechLane("heard", "Heard", heardSpeech, added, audio?.peaks[1], this.peaksPerSecond),
      heard?.element,
      written && html("div", { class: "lane caption" }, html("span", { class: "lane-name" }, "Text, as it arrived")),
      written?.element,
      this.cursor,
    );
    this.drawOverview(source, sentAudio ? heardSpeech : textWords.map(([, start, end]) => [start, end + 0.2]), item);
    this.shownSeconds = 0;
    this.fit();
    if (!kept) return;
    this.zoom(kept[0]);
    this.view.scrollLeft = kept[1];
  }

  drawOverview(source, heard, { missed, added }) {
    const bars = (spans, y) => spans.map(([start, end]) => `M${start} ${y}H${end}`).join("");
    const times = (stretches) => stretches.map(({ start, end }) => [start, Math.max(end, start + 0.2)]);
    replaceChildren(
      byId("overview-picture"),
      svg("path", { class: "source", d: bars(source, 3) }),
      svg("path", { class: "heard", d: bars(heard, 7) }),
      svg("path", { class: "fault missed", d: bars(times(missed), 2) }),
      svg("path", { class: "fault added", d: bars(times(added), 8) }),
    );
    this.overview.setAttribute("aria-valuemax", this.duration.toFixed(2));
  }

  /** The whole item if its words would still be readable, and otherwise a part of it. */
  fit() {
    this.viewWidth = this.view.clientWidth;
    this.wholePixelsPerSecond = Math.max(1, this.viewWidth - RIGHT_MARGIN_PX) / this.duration;
    const whole = this.wholePixelsPerSecond >= LEAST_FITTED_PX_PER_S;
    const part = clamp(this.viewWidth / LEAST_IN_VIEW_S, LEAST_FITTED_PX_PER_S, READABLE_PX_PER_S);
    const pixelsPerSecond = whole ? this.wholePixelsPerSecond : part;
    // With the same margin as the strip, the overview lines up with it when all of the item is in view.
    this.extent = this.duration + RIGHT_MARGIN_PX / pixelsPerSecond;
    byId("overview-picture").setAttribute("viewBox", `0 0 ${this.extent} 10`);
    this.zoom(pixelsPerSecond);
  }

  zoom(wanted) {
    const least = Math.min(MOST_PX_PER_S, Math.max(LEAST_PX_PER_S, this.wholePixelsPerSecond));
    this.pixelsPerSecond = clamp(wanted, least, MOST_PX_PER_S);
    this.strip.style.setProperty("--px", `${this.pixelsPerSecond}px`);
    this.strip.style.width = `${Math.floor(this.duration * this.pixelsPerSecond + RIGHT_MARGIN_PX)}px`;
    for (const lane of this.wordLanes) lane.arrange(this.pixelsPerSecond);
    this.view.scrollLeft = this.player.seconds * this.pixelsPerSecond - this.viewWidth / 2;
    this.showView();
    this.mark(this.player.seconds);
  }

  /** The ruler's labels for what is in view, and that part's frame on the overview. */
  showView() {
    const from = this.view.scrollLeft / this.pixelsPerSecond;
    const to = Math.min(this.duration, from + this.viewWidth / this.pixelsPerSecond);
    const step = [1, 2, 5, 10].find((seconds) => seconds * this.pixelsPerSecond >= 56);
    const ticks = [];
    for (let at = Math.floor(from / step) * step; at <= to; at += step) {
      ticks.push(html("span", { style: `--at:${at}` }, clock(at)));
    }
    replaceChildren(this.ruler, ticks);
    const frame = byId("overview-frame");
    frame.hidden = to - from >= this.duration;
    frame.style.left = `${(100 * from) / this.extent}%`;
    frame.style.width = `${(100 * (to - from)) / this.extent}%`;
  }

  pick(seconds, followsSource = false) {
    this.followsSource = followsSource;
    this.player.playFrom(clamp(seconds, 0, this.duration));
  }

  onKey(event) {
    const steps = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1, PageDown: -30, PageUp: 30 };
    const step = { ...steps, Home: -Infinity, End: Infinity }[event.key];
    if (event.altKey || event.metaKey) return;
    if (event.key === "Enter") this.player.toggle();
    else if (step !== undefined) this.player.seek(clamp(this.player.seconds + step, 0, this.duration));
    else return;
    event.preventDefault();
  }

  mark(seconds) {
    const x = seconds * this.pixelsPerSecond;
    const inView = (at) => this.view.scrollLeft <= at && at <= this.view.scrollLeft + this.viewWidth - 20;
    // Follow the cursor, unless the reader has scrolled away from it to look at something else.
    const jumped = Math.abs(seconds - this.shownSeconds) > 0.5;
    if (!inView(x) && (jumped || inView(this.shownSeconds * this.pixelsPerSecond))) {
      this.view.scrollLeft = x - this.viewWidth / (jumped ? 2 : 8);
    }
    this.shownSeconds = seconds;
    this.cursor.style.transform = `translateX(${x}px)`;
    byId("overview-cursor").style.left = `${(100 * seconds) / this.extent}%`;
    this.overview.setAttribute("aria-valuenow", seconds.toFixed(2));
    this.overview.setAttribute("aria-valuetext", clock(seconds));
    this.lightWords(seconds);
  }

  /** One side's words light as they are said. On the other side, the words that are linked to them light. */
  lightWords(seconds) {
    const ends = [
      [this.translated, "word"],
      [this.spoken, "source"],
    ];
    const [[leader, own], [partner, other]] = this.followsSource ? ends.reverse() : ends;
    for (const lane of this.wordLanes) {
      const chip = this.wordLinks && lane === partner ? undefined : lane.chipAt(seconds);
      if (chip === this.lit.get(lane)) continue;
      this.lit.set(lane, chip);
      if (chip !== undefined) lane.light([chip]);
      if (!this.wordLinks || lane !== leader) continue;
      partner.light(this.wordLinks.light(chip, own).map((link) => partner.chipOf(link[other])));
    }
  }
}
