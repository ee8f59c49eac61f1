"use strict";
const $ = (id) => document.getElementById(id);
const data = JSON.parse($("data").textContent);
const trials = data.design.trials.filter((trial) => trial.clips.length);
const questions = [...document.querySelectorAll("fieldset")];
const audio = $("audio");

let sheet = null; // one rater's answers, and where they are
let steps = []; // the clips, in that rater's order
let question = 0; // which one the number keys answer, or -1 for none
let player = null; // the button whose audio is loaded

// The order. It follows from the test and the rater's name, and keeps each recording's translations together.

function hash(text) {
  let value = 0;
  for (const character of text) {
    value = Math.imul(value ^ character.codePointAt(0), 0x9e3779b1);
    value ^= value >>> 15;
  }
  return value >>> 0;
}

function orderFor(rater) {
  const place = (id) => hash(`${data.test} ${folded(rater)} ${id} ${data.test}`);
  const shuffled = (list, idOf) => [...list].sort((a, b) => place(idOf(a)) - place(idOf(b)));
  return shuffled(trials, (trial) => trial.item).flatMap((trial, number) =>
    shuffled(trial.clips, (clip) => clip).map((clip, at) => ({
      source: trial.item,
      clip,
      title: `Recording ${number + 1} of ${trials.length}, translation ${at + 1} of ${trial.clips.length}`,
    })),
  );
}

// Progress. All pages opened from files may share one store, so each key names the test.

const folded = (name) => name.normalize("NFKC").toLowerCase();
const LAST_RATER = `listening-test ${data.test}`;
const keyOf = (rater) => `${LAST_RATER} ${folded(rater)}`;

function recall(key) {
  try {
    return JSON.parse(localStorage.getItem(key));
  } catch {
    return null;
  }
}

function remember(key, value) {
  try {
    localStorage.setItem(key, JSON.stringify(value));
  } catch {
    $("no-storage").hidden = false;
  }
}

function begin(rater) {
  const sitting = [...crypto.getRandomValues(new Uint8Array(8))].map((byte) => byte.toString(16).padStart(2, "0"));
  sheet = recall(keyOf(rater)) ?? { rater, sitting: sitting.join(""), revision: 0, answers: {}, heard: {}, at: 0 };
  steps = orderFor(rater);
  remember(LAST_RATER, rater);
  go(sheet.at);
}

function keep() {
  remember(keyOf(sheet.rater), sheet);
  draw();
}

function save() {
  const { rater, sitting, revision, answers } = sheet;
  const file = { format: data.format, test: data.test, rater, sitting, revision, answers, design: data.design };
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([JSON.stringify(file, null, 1)], { type: "application/json" }));
  link.download = `ratings-${rater.replace(/[^\p{L}\p{M}\p{N}]+/gu, "-")}-${sitting.slice(0, 4)}.json`;
  link.click();
  $("saved").textContent = `Look for ${link.download} among your downloads.`;
}

// Sound. One element plays everything, since Safari lets only an element that a person started play on.

function stop() {
  audio.pause();
  player?.setAttribute("aria-pressed", false);
  player?.style.removeProperty("--played");
  player = null;
}

function toggle(button) {
  const wasPlaying = player === button;
  stop();
  if (wasPlaying) return;
  player = button;
  button.setAttribute("aria-pressed", true);
  audio.src = `audio/${button.dataset.audio}.wav`;
  audio.play().catch((error) => error.name === "NotAllowedError" && stop());
}

function playUnheard() {
  const button = step() && [$("source"), $("clip")].find((each) => !sheet.heard[each.dataset.audio]);
  if (button) toggle(button);
}

audio.ontimeupdate = () => player?.style.setProperty("--played", `${(100 * audio.currentTime) / audio.duration || 0}%`);
audio.onplaying = () => ($("no-audio").hidden = true);
audio.onerror = () => {
  stop();
  $("no-audio").hidden = false;
};
audio.onended = () => {
  const ended = player?.dataset.audio;
  stop();
  if (!sheet || !ended) return;
  sheet.heard[ended] = true;
  keep();
  playUnheard();
};

// The questions.

const step = () => steps[sheet?.at];
const isHeard = () => sheet.heard[step().source] && sheet.heard[step().clip];
const answerTo = (clip, fieldset) => sheet.answers[clip]?.[fieldset.name];
const isAnswered = (clip) => questions.every((each) => answerTo(clip, each));
const firstOpen = () => (step() ? questions.findIndex((each) => !answerTo(step().clip, each)) : -1);

function answer(index, score) {
  if (!isHeard() || index < 0) return;
  (sheet.answers[step().clip] ??= {})[questions[index].name] = score;
  sheet.revision += 1;
  question = firstOpen();
  keep();
}

function takeBack() {
  const last = questions.findLast((each) => answerTo(step().clip, each));
  if (!last) return;
  delete sheet.answers[step().clip][last.name];
  sheet.revision += 1;
  question = firstOpen();
  keep();
}

function go(at) {
  stop();
  sheet.at = at;
  question = firstOpen();
  keep();
  arrive();
}

function next() {
  if (!isAnswered(step().clip)) return;
  go(sheet.at + 1);
  playUnheard();
}

function back() {
  if (sheet.at) go(sheet.at - 1);
}

function arrive() {
  $("saved").textContent = "";
  document.querySelector("section:not([hidden]) h1").focus();
  scrollTo(0, 0);
}

function draw() {
  $("welcome").hidden = !!sheet;
  $("footer").hidden = !sheet;
  $("rating").hidden = $("save-early").hidden = !step();
  $("done").hidden = !sheet || !!step();
  $("who").textContent = sheet?.rater;
  if (!step()) return;
  const { source, clip, title } = step();
  $("place").textContent = title;
  $("progress").max = steps.length;
  $("progress").value = steps.filter((each) => isAnswered(each.clip)).length;
  $("source").dataset.audio = source;
  $("clip").dataset.audio = clip;
  $("prompt").textContent = isHeard()
    ? `${isAnswered(clip) ? "All three are answered" : "Answer all three questions"}. You can listen again.`
    : `Listen to the ${sheet.heard[source] ? "translation" : "original"} to its end before you answer.`;
  for (const [index, fieldset] of questions.entries()) {
    fieldset.disabled = !isHeard();
    fieldset.classList.toggle("current", index === question);
    for (const input of fieldset.elements) {
      input.checked = +input.value === answerTo(clip, fieldset);
      input.parentNode.classList.toggle("chosen", input.checked);
    }
  }
  $("back").disabled = !sheet.at;
  $("next").disabled = !isAnswered(clip);
}

for (const [index, fieldset] of questions.entries()) {
  fieldset.onchange = (event) => answer(index, +event.target.value);
  fieldset.addEventListener("focusin", () => {
    question = index;
    questions.forEach((each) => each.classList.toggle("current", each === fieldset));
  });
}
for (const button of document.querySelectorAll(".player")) {
  button.setAttribute("aria-pressed", false);
  button.onclick = () => toggle(button);
}
$("sample").dataset.audio = trials[0].item;
$("start").onsubmit = (event) => {
  event.preventDefault();
  begin($("rater").value.trim().replace(/\s+/g, " "));
  playUnheard();
};
$("next").onclick = next;
$("back").onclick = $("review").onclick = back;
$("save").onclick = $("save-early").onclick = save;
$("leave").onclick = () => {
  stop();
  sheet = null;
  remember(LAST_RATER, null);
  $("rater").value = "";
  draw();
  arrive();
};

const KEYS = { o: () => toggle($("source")), t: () => toggle($("clip")), b: back, backspace: takeBack, enter: next };
onkeydown = (event) => {
  if (!step() || event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  // By its place too: not every layout has digits in its top row, or Latin letters.
  const typed = event.key.toLowerCase();
  const key = /^([a-z0-9]|enter)$/.test(typed) ? typed : event.code.replace(/^(Digit|Key)/, "").toLowerCase();
  if (key === "enter" && event.target.closest("button")) return;
  if (/^[1-5]$/.test(key)) {
    answer(question, +key);
    $("place").focus({ preventScroll: true }); // so that Enter goes on, whatever was clicked before
  } else if (Object.hasOwn(KEYS, key)) KEYS[key]();
  else return;
  event.preventDefault();
};

// Another tab with the same test must not write its older answers over these.
onstorage = (event) => {
  if (!sheet || event.key !== keyOf(sheet.rater) || !event.newValue) return;
  stop();
  sheet = JSON.parse(event.newValue);
  question = firstOpen();
  draw();
};
onbeforeunload = (event) => {
  if (sheet?.revision && !$("no-storage").hidden) event.preventDefault();
};

if (recall(LAST_RATER)) begin(recall(LAST_RATER));
