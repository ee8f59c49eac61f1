// The open item: its figures and texts, and what had been said by the moment on its timeline.

class ItemView {
  constructor(data) {
    this.data = data;
    this.player = new Player(() => this.showMoment());
    this.timeline = new Timeline(this.player, data.peaksPerSecond);
    byId("play").addEventListener("click", () => this.player.toggle());
  }

  show(item) {
    const { runs, metrics, columns, items } = this.data;
    this.item = item;
    this.said = this.sentence = undefined;
    byId("item-title").textContent = item.id;
    replaceChildren(byId("item-badges"), badges(item));
    const twins = runs.length > 1 ? items.filter((other) => other.id === item.id) : [];
    const link = (twin) => ({ href: `#item-${twin.number}`, "aria-current": twin === item ? "true" : null });
    replaceChildren(
      byId("item-runs"),
      twins.map((twin) => html("a", link(twin), runLabel(twin.run, runs[twin.run]))),
    );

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
    replaceChildren(
      byId("item-warnings"),
      item.warnings.map((warning) => html("li", {}, warning)),
    );
    this.showTexts(item);
    this.showSentences(item);

    const absent = item.recorded ? "Its audio was left out to keep this page small." : "This item has no audio.";
    byId("audio-note").textContent = [
      item.untimed && "No latency was measured, so these times are only positions in the audio.",
      !item.audio && `${absent} Click a moment to see what had been said by then.`,
    ]
      .filter(Boolean)
      .join(" ");
    this.player.load(item.audio?.uri);
    this.timeline.show(item);
    this.showMoment();
  }

  showTexts(item) {
    const block = (label, text, absent, lang) => {
      const attributes = { class: "prose", dir: "auto", lang, tabindex: text?.length > 400 ? 0 : null };
      return html(
        "div",
        {},
        html("h3", {}, label),
        text ? html("p", attributes, text) : html("p", { class: "null" }, absent),
      );
    };
    replaceChildren(
      byId("item-texts"),
      item.sourceText && block("Source", item.sourceText, "", ""),
      block("Reference", item.reference, "None was given.", item.language),
      (item.transcript || !item.systemText) &&
        block("Transcript", item.transcript, "Nothing was heard.", item.language),
      item.systemText && block("The system's text", item.systemText, "", item.language),
    );
  }

  showSentences(item) {
    byId("sentences").hidden = !item.sentences.length;
    const time = (seconds) =>
      html("td", {}, html("button", { class: "link", click: () => this.playFrom(seconds) }, clock(seconds, 1)));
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
    replaceChildren(
      byId("sentence-rows"),
      rows.sort(([a], [b]) => a - b).map(([, row]) => row),
    );
  }

  playFrom(seconds) {
    this.timeline.pick(seconds);
    byId("timeline").scrollIntoView({ block: "nearest" });
  }

  showMoment() {
    const { item, player } = this;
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
      const texts = words.slice(0, said).map(([text]) => text);
      const last = texts.pop();
      const box = byId("said");
      box.lang = item.language;
      replaceChildren(box, texts.length > 0 && texts.join(item.space) + item.space, last && html("mark", {}, last));
      box.scrollTop = box.scrollHeight;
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
}
