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
      this.audio.pause();
      byId("audio-note").textContent =
        this.audio.error.code === MediaError.MEDIA_ERR_SRC_NOT_SUPPORTED
          ? "This browser cannot play AAC audio. On Linux, Firefox needs FFmpeg's libavcodec for it."
          : `The audio could not be played (${this.audio.error.message}). Check that there is a sound device.`;
      this.onChange();
    });
    byId("sides").addEventListener("change", (event) => this.chooseSide(event.target.value));
  }

  get playing() {
    return this.playable && !this.audio.paused;
  }

  /** `mp4` is in base64, or null for none. */
  load(mp4) {
    this.seconds = 0;
    this.playable = Boolean(mp4);
    URL.revokeObjectURL(this.audio.src);
    if (mp4) {
      const text = atob(mp4);
      const bytes = new Uint8Array(text.length).map((_, at) => text.charCodeAt(at));
      this.audio.src = URL.createObjectURL(new Blob([bytes], { type: "audio/mp4" }));
    } else this.audio.removeAttribute("src");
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
    this.context.resume();
    this.input.disconnect();
    this.splitter.disconnect();
    if (side === "both") this.input.connect(this.context.destination);
    else this.input.connect(this.splitter).connect(this.context.destination, side === "source" ? 0 : 1);
  }
}
