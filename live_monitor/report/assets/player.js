// The moment being shown, and the audio that moves it. An item without audio still has a moment.

class Player {
  constructor(onChange) {
    this.audio = byId("audio");
    this.onChange = onChange;
    this.seconds = 0;
    this.playable = false;
    this.audio.addEventListener("play", () => this.follow());
    // A hidden tab gets no animation frames.
    for (const event of ["pause", "ended", "timeupdate"]) this.audio.addEventListener(event, () => this.read());
    this.audio.addEventListener("error", () => {
      this.playable = false;
      byId("audio-note").textContent = "This browser cannot play Opus in WebM. Try a current Chrome or Firefox.";
      this.onChange();
    });
    byId("sides").addEventListener("change", (event) => this.chooseSide(event.target.value));
  }

  get playing() {
    return this.playable && !this.audio.paused;
  }

  load(uri) {
    this.seconds = 0;
    this.playable = Boolean(uri);
    if (uri) this.audio.src = uri;
    else this.audio.removeAttribute("src");
    this.audio.load();
  }

  seek(seconds) {
    this.seconds = Math.max(0, seconds);
    if (this.playable) this.audio.currentTime = this.seconds;
    this.onChange();
  }

  playFrom(seconds) {
    this.seek(seconds);
    // Audio that has ended would start again from the beginning.
    if (!(seconds >= this.audio.duration)) this.play();
  }

  toggle() {
    if (this.playing) this.audio.pause();
    else this.play();
  }

  play() {
    // The promise is rejected if another item opens first. A real fault also raises the error event.
    if (this.playable) this.audio.play().catch(() => {});
  }

  read() {
    if (this.playable && this.audio.readyState > 0) this.seconds = this.audio.currentTime;
    this.onChange();
  }

  follow() {
    cancelAnimationFrame(this.frame);
    this.read();
    if (this.playing) this.frame = requestAnimationFrame(() => this.follow());
  }

  /** Both sides, one in each ear, or one side in both ears. */
  chooseSide(side) {
    if (!this.splitter) {
      this.context = new AudioContext();
      this.input = this.context.createMediaElementSource(this.audio);
      this.splitter = this.context.createChannelSplitter(2);
    }
    this.input.disconnect();
    this.splitter.disconnect();
    if (side === "both") this.input.connect(this.context.destination);
    else this.input.connect(this.splitter).connect(this.context.destination, side === "source" ? 0 : 1);
  }
}
