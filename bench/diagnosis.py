"""Why it is late: echoes that were built to be late for known reasons, and real systems.

    LIVE_MONITOR_TEST_DATA=FOLDER python -m bench.diagnosis [PART ...] [--keep FOLDER]

`tuning` and `habits` use no recogniser, only the known word times of Piper's voices and TIMIT. `calls`, `stand_ins`,
`stereo` and `clips` use the default models, on conversation from PragSim and sentences of FLEURS. The rules were tuned
on all of that speech, but not with the settings, the order and the pauses that `calls` and `stereo` give it.
`real` has real systems and interpreters.
An echo's true parts and estimates come from building it again with that one change.
With --keep, recordings and their recognised words stay in that folder, and a second run takes seconds.
"""

import argparse
import math
import random
import tempfile
from collections import Counter, defaultdict
from functools import cache
from pathlib import Path

import numpy as np

import live_monitor
from bench.truth.errors import heading, row
from bench.truth.people import conversation, fleurs, read, timit
from live_monitor.audio import from_pcm
from live_monitor.cli.systems.actor import Act
from live_monitor.metrics.diagnosis import diagnose
from live_monitor.speech.stream import find_speech
from testkit.acting import STEPS, Performance, talk_of
from testkit.channels import levelled
from testkit.interpreting import HABITS
from testkit.recordings import ns, write_recording
from testkit.speech import RATE, Clip, sentences, streamed

CLOSE_S = 0.2
WAITS, LONGER, BEHIND, NETWORK = "waits_for_pause", "speaks_longer", "falls_behind", "network"
KINDS = [
    (),
    (WAITS,),
    (LONGER,),
    (BEHIND,),
    (NETWORK,),
    (WAITS, LONGER),
    (WAITS, BEHIND),
    (WAITS, NETWORK),
    (LONGER, NETWORK),
    (BEHIND, LONGER),
]
TUNING = {
    "delay_s": (0.5, 1, 2, 4),
    "pause_s": (0.4, 0.6),
    "length": (1.25, 1.4),
    "slowness": (1.1, 1.3),
    "round_trip_s": (0.5, 1),
    "step_s": (0.04, 0.2, 1),
    "kept_pause_s": (0.2, 0.32),
}
HELD_OUT = {
    "delay_s": (0.8, 1.1, 1.5, 2.2),
    "pause_s": (0.44, 0.56),
    "length": (1.28, 1.38, 1.5),
    "slowness": (1.15, 1.2, 1.4),
    "round_trip_s": (0.4, 0.6, 0.9),
    "step_s": (0.08, 0.24, 0.36),
    "kept_pause_s": (0.2, 0.24),
}
SEED = 307
# Eight with one cause and eight with two. Those without the network, which are the harder, come twice: paced and not.
CALLS = [*KINDS, (WAITS,), (LONGER,), (BEHIND,), (WAITS, LONGER), (BEHIND, LONGER), (WAITS, BEHIND)]
STAND_INS = {
    "A fixed delay": ((), Act(4)),
    "Waits, then streams": ((WAITS,), Act(0.7, pause_s=0.52, paced=True)),
    "Waits, then sends all at once": ((WAITS,), Act(0.7, pause_s=0.52)),
    "Speaks 20% slower": ((LONGER,), Act(2, length=1.2, kept_pause_s=math.inf)),
    "Computes 1.3 times slower": ((BEHIND,), Act(1, slowness=1.3, step_s=0.2)),
}


def act_for(causes, amounts, chance):
    fields = ["delay_s", "step_s", "kept_pause_s", *(STEPS[f"{cause}_s"] for cause in causes)]
    return Act(**{field: chance.choice(amounts[field]) for field in fields}, paced=chance.random() < 0.5)


def trimmed(clip):
    speech = find_speech(clip.pcm, RATE)
    return levelled(clip.cut(max(0, speech[0][0] - 0.1), speech[-1][1] + 0.1))


class Tally:
    """Diagnoses beside the truth, by what was built in."""

    def __init__(self):
        self.rows, self.by_count = defaultdict(list), defaultdict(list)

    def add(self, causes, diagnosis, parts, estimates, name=None):
        """The true cause is the largest part that was built in. If that is small, `steady` is right too."""
        built = {cause: parts[f"{cause}_s"] for cause in causes}
        largest = max(built.values(), default=0)
        right = {cause for cause, part_s in built.items() if part_s > largest - CLOSE_S}
        right |= {"steady"} if largest < min(1, max(0.2, sum(parts.values()) / 5)) else set()
        part_s = max(abs(value - parts[key]) for key, value in diagnosis.parts)
        errors_s = [abs(value - estimates[key]) for key, value in diagnosis.estimates if value is not None]
        found = diagnosis.cause in right, diagnosis.cause == "unclear", part_s, max(errors_s, default=np.nan)
        self.rows[name or " and ".join(causes) or "steady"].append(found)
        # An estimate that is given as a bound is wrong only if the change would save more than it says.
        is_bound = {key: diagnosis.may_be_hidden_s and key != "no_network_s" for key in estimates}
        over_s = {key: value - estimates[key] for key, value in diagnosis.estimates if value is not None}
        wrong_s = max([0, *(each_s if is_bound[key] else abs(each_s) for key, each_s in over_s.items())])
        self.by_count[len(causes) > 1].append(
            {
                "The cause is right": found[0],
                "It is `unclear`": found[1],
                "Every part is within 0.2 s": part_s <= CLOSE_S,
                "Estimates are withheld": bool(diagnosis.not_estimated),
                "Estimates are bounds": bool(diagnosis.may_be_hidden_s and not diagnosis.not_estimated),
                "Worst miss of an estimate or bound": wrong_s,
            }
        )

    def show_by_count(self, title):
        """docs/diagnosis.md has rows of this table."""
        sides = self.by_count[False], self.by_count[True]
        heading(title, f"One cause, of {len(sides[0])}", f"Two causes, of {len(sides[1])}")
        *counted, worst = sides[0][0]
        for name in counted:
            row(name, *(int(sum(each[name] for each in side)) for side in sides))
        row(worst, *(f"{max(each[worst] for each in side):.2f} s" for side in sides))

    def show(self, title):
        columns = "Items", "Right", "Unclear", "All parts within 0.2 s", "Worst, s", "All estimates within 0.2 s"
        heading(title, *columns, "Worst, s")
        for name, found in [*self.rows.items(), ("All", [each for rows in self.rows.values() for each in rows])]:
            right, unclear, parts_s, estimates_s = np.array(found, float).T
            known_s = estimates_s[~np.isnan(estimates_s)]
            parts = (parts_s <= CLOSE_S).sum(), f"{parts_s.max():.2f}"
            estimates = f"{(known_s <= CLOSE_S).sum()} of {len(known_s)}", f"{max(known_s, default=0):.2f}"
            row(name, len(found), int(right.sum()), int(unclear.sum()), *parts, *estimates)


def truth(performance, starts_s, *, stereo=False):
    """A stereo file cannot show the network, whose delay is then a steady one."""
    parts = performance.true_parts(starts_s)
    if stereo:
        parts |= {"steady_s": parts["steady_s"] + parts["network_s"], "network_s": 0}
    return parts, performance.true_estimates(starts_s)


def performances(sources, amounts, count, kinds=KINDS, seed=0):
    chance = random.Random(seed)
    for turn in range(count):
        for at, causes in enumerate(kinds):
            source, language = sources[(turn + at) % len(sources)]
            yield causes, Performance(source, act_for(causes, amounts, chance)), language


def tuning_sources():
    people = [levelled(clip) for _, clip in timit("fit")]
    clips = [sentences("john"), sentences("ljspeech"), *(people[at : at + 8] for at in range(0, len(people), 8))]
    return [(talk_of(each[:8], seed=seed), "en") for seed, each in enumerate(clips)]


@cache
def held_out_sources():
    people = spontaneous()
    found = [(people[8 * at : 8 * at + 8], "en") for at in range(3)]
    for at, language in enumerate(("fr", "es", "de")):
        clips = [clip for about, clip in fleurs("fleurs") if about["source_lang"] == language]
        longer = sorted(map(trimmed, clips), key=lambda clip: clip.duration_s)[5:8]
        found.insert(2 * at, (longer, language))
    return [(talk_of(clips, (0.5, 1.5), seed), language) for seed, (clips, language) in enumerate(found, SEED)]


@cache
def spontaneous():
    """PragSim's clips from real conversations come first, before those that re-enact them."""
    return [trimmed(clip) for clip in conversation()[:24]]


def tuning(_):
    tally = Tally()
    for causes, performance, _ in performances(tuning_sources(), TUNING, 6):
        timeline = performance.timeline(linked=0.7, error_s=0.03)
        starts_s = [timeline.source[link.source].start_s for link in timeline.links]
        tally.add(causes, diagnose(timeline), *truth(performance, starts_s))
    tally.show("Tuning, with no recogniser")


def habits(_):
    """Systems that are harder than an echo. Each speaks both at the pace of speech and ahead of it."""
    people = [clip for _, clip in timit("held out")]
    talks = [talk_of(people[at % 4 :: 4], (0.5, 1.5), at) for at in range(10)]
    sources = [Performance(talk, Act()).timeline().source for talk in talks]
    heading("A system that", "Its cause", "Timelines", "Right", "Else unclear", "Wrong")
    for name, habit in HABITS.items():
        found = Counter(
            diagnose(habit.timeline(source, paced=paced, seed=100 + seed)).cause
            for seed, source in enumerate(sources)
            for paced in (False, True)
        )
        row(name, habit.cause, found.total(), found.pop(habit.cause, 0), found.pop("unclear", 0), found.total())


def recorded(folder, performance, language):
    if not folder.exists():
        end_s = performance.played_s[-1][1] + 5
        end = {"type": "end", "at_ns": ns(end_s + 1), "ended_by": "quiet"}
        end["round_trip_ns"] = round(performance.act.round_trip_s * 1e9)
        how = {"ended_by": None, "ended_s": end_s, "events": [end]}
        write_recording(folder, performance.source, performance.script, **how)
    return live_monitor.score(folder, lang=language, source_lang=language).items[0]


def starts_s(item):
    return [word.start_s for word in item.source_words]


def calls(scratch):
    tally = Tally()
    for at, (causes, performance, language) in enumerate(performances(held_out_sources(), HELD_OUT, 1, CALLS, SEED)):
        item = recorded(scratch / f"call-{at}", performance, language)
        tally.add(causes, item.diagnosis, *truth(performance, starts_s(item)))
    tally.show("Calls")
    tally.show_by_count("Calls")


def stand_ins(scratch):
    tally, (source, language) = Tally(), held_out_sources()[1]
    for at, (name, (causes, act)) in enumerate(STAND_INS.items()):
        item = recorded(scratch / f"stand-in-{at}", performance := Performance(source, act), language)
        tally.add(causes, item.diagnosis, *truth(performance, starts_s(item)), name)
    tally.show("Stand-ins")


def as_stereo(folder, source, heard, **settings):
    """A stereo file is scored as such a recording."""
    if not folder.exists():
        write_recording(folder, source, streamed(heard, chunk_s=1), system={"adapter": "stereo file"})
    return live_monitor.score(folder, **settings).items[0]


def stereo(scratch):
    tally, kinds = Tally(), [each for each in KINDS if NETWORK not in each]
    for at, (causes, performance, language) in enumerate(performances(held_out_sources(), HELD_OUT, 1, kinds)):
        heard = Clip(from_pcm(performance.heard_pcm))
        item = as_stereo(scratch / f"stereo-{at}", performance.source, heard, lang=language, source_lang=language)
        tally.add(causes, item.diagnosis, *truth(performance, starts_s(item), stereo=True))
    tally.show("Stereo files")


def clips(scratch):
    """Runs of eight lone sentences, where one item alone often cannot tell waiting from a steady delay."""
    tally = Tally()
    for at, act in enumerate([Act(1.2), Act(6), Act(0.9, pause_s=0.52, paced=True)]):
        found = []
        for number, clip in enumerate(spontaneous()[at::3]):
            performance = Performance(talk_of([clip]), act)
            item = recorded(scratch / f"clips-{at}" / f"clip-{number}", performance, "en")
            found.append((len(item.source_words), truth(performance, starts_s(item))))
        weights = [count for count, _ in found]
        parts, estimates = (
            {name: np.average([each[name] for each in side], weights=weights) for name in side[0]}
            for side in zip(*(each for _, each in found), strict=True)
        )
        summary = live_monitor.score(scratch / f"clips-{at}", source_lang="en").summary
        tally.add((WAITS,) if act.pause_s else (), summary.diagnosis, parts, estimates)
    tally.show("Runs of clips")


def real(scratch):
    names = "steady_s", *STEPS, "unexplained_s"
    heading("Output", "Cause", "Mean lag", *names, "Lag in each third", "Output length")
    talks = [(f"talk-{talk}", system, 0) for system in ("hibiki", "seamless") for talk in (3120, 5196)]
    interpreters = [("parliament-1", "interpreter", 0.849), ("parliament-3", "interpreter", 4.388)]
    for name, system, offset_s in [*talks, *interpreters]:
        source, output = (read(f"real-systems/{name}-{side}.flac") for side in ("source", system))
        heard = Clip(np.pad(output.audio, (round(offset_s * RATE), 0)))
        item = as_stereo(scratch / f"{name}-{system}", source, heard, source_lang="fr")
        if not (found := item.diagnosis):
            row(f"{name}, {system}", f"none: {item.not_measured['word_lag_s']}")
            continue
        thirds = np.array_split([link.lag_s for link in item.links], 3)
        figures = (f"{value:.2f}" for value in (found.mean_lag_s, *(getattr(found.parts, each) for each in names)))
        lags = ", ".join(f"{np.median(each):.1f}" for each in thirds)
        row(f"{name}, {system}", found.cause, *figures, lags, f"{item.metrics.length_ratio:.2f}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (tuning, habits, calls, stand_ins, stereo, clips, real)}
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", default=parts)
    parser.add_argument("--keep", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name in arguments.parts:
            parts[name](arguments.keep or Path(folder))
