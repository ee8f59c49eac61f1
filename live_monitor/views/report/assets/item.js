// The open item: its figures and texts, and what had been said by the moment on its timeline.

const FOLDED_CHARACTERS = 400;
const FOLDED_SENTENCES = 12;
const FOLDED_PASSAGES = 5;
const MOST_SAID_WORDS = 80;

/** A button that puts `all()` into `box`, in place of the part that is there. */
function showAll(label, box, all) {
  const click = ({ target }) => {
    target.remove();
    replaceChildren(box, all());
  };
  return html("button", { class: "link", click }, label);
}

/** The start of a long text, or all of a short one. */
function folded(text) {
  const long = text?.length > 1.5 * FOLDED_CHARACTERS;
  return long ? `${text.slice(0, FOLDED_CHARACTERS).replace(/\s+\S{0,30}$|\p{Surrogate}$/u, "")} …` : text;
}

class ItemView {
  constructor(data) {
    this.data = data;
    this.player = new Player(() => this.showMoment());
    this.timeline = new Timeline(this.player, data.peaksPerSecond);
    byId("play").addEventListener("click", () => this.player.toggle());
    for (const type of ["keydown", "keyup"]) byId("item").addEventListener(type, (event) => this.onSpace(event));
    byId("item").addEventListener("click", ({ target }) => (this.clicked = target), { capture: true });
  }

  /** Space pauses and resumes. While paused, on a word or a time that was not the last one clicked, it is a click. */
  onSpace(event) {
    const { key, type, repeat, target } = event;
    if (key !== " " || !target.matches(".word, .time, #item-title, #view, #overview, #sides :checked")) return;
    if (type === "keydown" && !repeat) {
      if (target.matches("button") && target !== this.clicked && !this.player.playing) target.click();
      else this.player.toggle();
    }
    event.preventDefault();
  }

  show(item) {
    const { runs, metrics, columns, items } = this.data;
    this.item = item;
    this.said = this.sentence = undefined;
    byId("item-title").textContent = item.id;
    replaceChildren(byId("item-badges"), badges(item));
    const twins = items.filter((other) => other.sourceId === item.sourceId);
    const link = (twin) =>
      itemLink(twin, runs, { "aria-current": twin === item ? "true" : null }, runLabel(twin.run, runs[twin.run]));
    replaceChildren(byId("item-runs"), runs.length > 1 && twins.filter(({ id }) => id === item.id).map(link));

    const entry = (label, value, kind) => html("div", { class: kind }, html("dt", {}, label), html("dd", {}, value));
    const figures = item.figures.map((figure, index) =>
      isMeasured(figure)
        ? entry(metrics[index].label, figure[1])
        : entry(metrics[index].label, `n/a: ${figure}`, "null"),
    );
    replaceChildren(byId("item-figures"), figures.slice(0, columns));
    replaceChildren(byId("item-more"), figures.slice(columns));
    replaceChildren(
      byId("item-facts"),
      item.facts.map(([label, value]) => entry(label, value)),
      item.details.map(([label, value]) => entry(label, html("pre", { tabindex: 0 }, value))),
    );
    const notice = (kind) => (text) => html("li", { class: kind }, text);
    const verdict = item.reason && notice(item.state)(item.reason);
    replaceChildren(byId("item-warnings"), verdict, item.warnings.map(notice(null)));
    replaceChildren(byId("item-routine"), item.routine.map(notice("routine")));
    this.showAccount(item);
    this.showTexts(item);
    this.showSentences(item);

    const absent = item.recorded ? "Its audio was left out to keep this page small." : "This item has no audio.";
    byId("audio-note").textContent = [
      item.untimed && "No latency was measured, so these times are only positions in the audio.",
      !item.audio && `${absent} Click a moment to see what had been said by then.`,
    ]
      .filter(Boolean)
      .join(" ");
    this.player.load(item.audio?.mp4);
    this.timeline.show(item, twins);
    this.showMoment();
  }

  /** A button that plays from that moment. */
  timeButton(seconds, inSource = false) {
    const click = ({ target }) => {
      target.focus(); // which a click does not do in Safari
      this.playFrom(seconds, inSource);
    };
    return html("button", { class: "link time", click }, clock(seconds, 1));
  }

  showAccount({ missed, added, language }) {
    const block = (label, stretches, lang) => {
      const rows = stretches.map(({ kind, start, text }) => {
        const badge = kind !== "missed" && html("span", { class: "badge warn" }, kind);
        return html("li", {}, this.timeButton(start, kind === "missed"), html("p", {}, badge, html("bdi", { lang }, folded(text))));
      });
      const long = rows.length > 1.5 * FOLDED_PASSAGES;
      const list = html("ul", {}, long ? rows.slice(0, FOLDED_PASSAGES) : rows);
      const more = long && showAll(`Show the other ${rows.length - FOLDED_PASSAGES}`, list, () => rows);
      return rows.length > 0 && html("div", {}, html("h3", {}, label), list, more);
    };
    byId("account").hidden = !missed.length && !added.length;
    replaceChildren(
      byId("account"),
      block("Missed: it was said, and never arrived", missed, ""),
      block("Added: it translates nothing that was said", added, language),
    );
  }

  showTexts(item) {
    const block = (label, text, absent, lang) => {
      const shown = folded(text);
      const box = text ? html("p", { class: "prose", dir: "auto", lang }, shown) : html("p", { class: "null" }, absent);
      return html("div", {}, html("h3", {}, label), box, shown !== text && showAll("Show all of it", box, () => text));
    };
    replaceChildren(
      byId("item-texts"),
      item.sourceText && block(item.sourceLabel, item.sourceText, "", ""),
      block("Reference", item.reference, "None was given.", item.language),
      (item.transcript || !item.systemText) &&
        block("Transcript", item.transcript, "Nothing was heard.", item.language),
      item.systemText && block("The system's text", item.systemText, "", item.language),
    );
  }

  showSentences(item) {
    byId("sentences").hidden = !item.sentences.length;
    const time = (seconds) => html("td", {}, this.timeButton(seconds));
    const text = (content) => html("p", { dir: "auto" }, content);
    const rows = sentenceGroups(item.sentences).map(({ start, lag, members }) => {
      const wanted = members.map(({ source, reference }) => [
        source && html("p", { class: "muted", dir: "auto" }, source),
        text(reference),
      ]);
      const said = [...new Set(members.map((member) => member.text))].filter(Boolean).map(text);
      const row = html(
        "tr",
        {},
        time(start),
        html("td", {}, wanted),
        html("td", {}, said.length ? said : html("span", { class: "badge bad" }, "not translated")),
        html("td", { class: "number" }, lag === null ? "n/a" : `${lag.toFixed(2)} s`),
      );
      return [start, row];
    });
    for (const { start, text: content } of item.invented) {
      const badge = html("span", { class: "badge warn" }, "translates no sentence");
      rows.push([start, html("tr", {}, time(start), html("td", {}, badge), html("td", {}, text(content)), html("td"))]);
    }
    const all = rows.sort(([a], [b]) => a - b).map(([, row]) => row);
    const long = all.length > 1.5 * FOLDED_SENTENCES;
    replaceChildren(byId("sentence-rows"), long ? all.slice(0, FOLDED_SENTENCES) : all);
    const label = `Show the other ${all.length - FOLDED_SENTENCES} rows`;
    replaceChildren(byId("more-sentences"), long && showAll(label, byId("sentence-rows"), () => all));
  }

  playFrom(seconds, inSource) {
    this.timeline.pick(seconds, inSource);
    byId("timeline").scrollIntoView({ block: "nearest" });
  }

  showMoment() {
    const { item, player } = this;
    if (!item) return;
    const { seconds } = player;
    this.timeline.mark(seconds);
    byId("play").disabled = byId("sides").disabled = !player.playable;
    byId("play").setAttribute("aria-label", player.playing ? "Pause" : "Play");
    byId("clock").textContent = `${clock(seconds, 1)} / ${clock(this.timeline.duration, 1)}`;

    const heard = item.words.length > 0 || !item.textWords.length;
    const words = heard ? item.words : item.textWords;
    byId("said-label").textContent = `${heard ? "Heard" : "Received"} by ${clock(seconds, 1)}`;
    const said = countStarted(words, seconds, ([, start]) => start);
    if (said !== this.said) {
      this.said = said;
      this.showSaid(words.slice(0, said).map(([text]) => text));
    }

    byId("speaking").hidden = !item.sentences.length;
    const sentence = item.sentences[countStarted(item.sentences, seconds, ({ start }) => start) - 1] ?? null;
    if (sentence !== this.sentence) {
      this.sentence = sentence;
      byId("speaking-text").textContent = sentence?.source ?? sentence?.reference ?? "";
      const asReference = sentence && sentence.source === null;
      byId("speaking-label").textContent = `The speaker's latest sentence${asReference ? ", as in the reference" : ""}`;
    }
  }

  /** The latest words that fit in the box, whose height is fixed so that the page holds still as they come. */
  showSaid(texts) {
    const { space, language } = this.item;
    const box = byId("said");
    box.lang = language;
    const last = texts.pop();
    for (let first = Math.max(0, texts.length - MOST_SAID_WORDS); first <= texts.length; first++) {
      const before = [...(first ? ["…"] : []), ...texts.slice(first), ""].join(space);
      replaceChildren(box, before, last && html("mark", {}, last));
      if (box.scrollHeight <= box.clientHeight) break;
    }
  }
}
