"""Why it is late, on timelines with no recogniser. The truth is how each echo was built."""

import math
import random
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from live_monitor.cli.systems.actor import Act
from live_monitor.evidence import Word, WordLink
from live_monitor.metrics.diagnosis import Timeline, diagnose, pooled
from live_monitor.metrics.wording import parts_of_lag, what_would_help, why_late
from live_monitor.result import Summary
from testkit.acting import Performance, talk_of
from testkit.interpreting import HABITS, Habit
from testkit.speech import sentences

ACTS = {
    "steady": Act(4),
    "network": Act(0.5, round_trip_s=0.8),
    "waits_for_pause, then streams": Act(0.7, pause_s=0.48, paced=True),
    "waits_for_pause, then sends all at once": Act(0.7, pause_s=0.48),
    "waits_for_pause, speaks longer, over a network": Act(0.7, 0.4, pause_s=0.48, length=1.2),
    "speaks_longer": Act(1, length=1.4),
    "speaks_longer, paces it, and catches up in pauses": Act(1, length=1.28, kept_pause_s=0.2, paced=True),
    "unclear, as a long voice is paced and never rests": Act(1, length=1.4, paced=True),
    "speaks_longer, with its pauses too": Act(2, length=1.2, kept_pause_s=math.inf),
    "unclear, as its pauses are long too, and paced": Act(2, length=1.2, kept_pause_s=math.inf, paced=True),
    "falls_behind": Act(1, slowness=1.3),
}


@cache
def talk():
    return talk_of(sentences("ljspeech")[:8])


@cache
def performance(name):
    return Performance(talk(), ACTS[name])


def starts_s(timeline):
    return [timeline.source[link.source].start_s for link in timeline.links]


def late_by(lag_s, source=None, **others):
    """Each word is heard `lag_s(its start)` late."""
    source = source or performance("steady").timeline().source
    lags_s = [lag_s(word.start_s) for word in source]
    times_s = [(word.start_s + each, word.end_s + each) for word, each in zip(source, lags_s, strict=True)]
    order = sorted(range(len(source)), key=times_s.__getitem__)
    output = [Word(text="a", start_s=times_s[at][0], end_s=times_s[at][1], arrived_s=times_s[at][0]) for at in order]
    links = [WordLink(source=at, word=place, lag_s=lags_s[at]) for place, at in enumerate(order)]
    return Timeline(source, output, links, **others)


@pytest.mark.parametrize("name", ACTS)
def test_the_cause_the_parts_and_the_estimates_are_what_was_built_in(name):
    timeline = performance(name).timeline(linked=0.7, error_s=0.02)
    found = diagnose(timeline)
    assert found.cause == name.partition(",")[0]
    assert dict(found.parts) == pytest.approx(performance(name).true_parts(starts_s(timeline)), abs=0.2)
    assert dict(found.estimates) == pytest.approx(performance(name).true_estimates(starts_s(timeline)), abs=0.2)


@pytest.mark.parametrize(
    "name", ["steady", "waits_for_pause, then sends all at once", "speaks_longer, paces it, and catches up in pauses"]
)
def test_a_stereo_file_shows_the_cause_too_but_not_the_network(name):
    found = diagnose(performance(name).timeline(stereo=True))
    assert (found.cause, found.estimates.no_network_s) == (name.partition(",")[0], None)


def test_in_a_stereo_file_only_holes_in_the_sound_tell_slow_computing_from_a_slow_voice():
    timeline = performance("falls_behind").timeline(stereo=True)
    holes_s = sum(end - start for start, end in performance("falls_behind").timeline().stalls)
    assert (diagnose(timeline).cause, diagnose(replace(timeline, holes_s=holes_s)).cause) == ("unclear", "falls_behind")


@pytest.mark.parametrize(
    ("act", "cause"), [(Act(0.7, pause_s=0.48, paced=True), "waits_for_pause"), (Act(8), "steady")]
)
def test_one_sentence_cannot_show_whether_the_system_waits_and_a_run_of_them_can(act, cause):
    calls = [Performance(talk_of([clip]), act) for clip in sentences("john")[:8]]
    found = [diagnose(each.timeline()) for each in calls]
    assert [each.cause for each in found].count("unclear") >= 6
    run = pooled(found)
    assert (run.cause, run.parts.steady_s) == (cause, pytest.approx(act.delay_s, abs=0.2))
    assert pooled([found[0]] * 8).cause == "unclear"


@pytest.mark.parametrize("seed", range(5))
def test_words_that_change_places_are_no_cause(seed):
    chance = random.Random(seed)
    assert diagnose(late_by(lambda _: 3 + chance.gauss(0, 0.5))).cause == "steady"


@pytest.mark.parametrize("name", HABITS)
def test_an_uneven_system_gets_its_own_cause_or_none(name):
    habit, source = HABITS[name], performance("steady").timeline().source
    found = [diagnose(habit.timeline(source, paced=seed % 2, seed=seed)).cause for seed in range(12)]
    assert set(found) <= {habit.cause, "unclear"}
    # Where a long voice is paced and never rests, slow computing would sound the same.
    assert found[::2] == [habit.cause] * 6 if habit.cause == "speaks_longer" else found.count(habit.cause) >= 8


@pytest.mark.parametrize(
    "act",
    [
        Act(1, slowness=1.1, step_s=1, length=1.25),
        Act(4, slowness=1.3, length=1.4, paced=True),
        Act(1, slowness=1.3, length=1.4, kept_pause_s=0.2, paced=True),
        Act(1, slowness=1.2, length=1.55, paced=True),
    ],
)
def test_a_long_voice_is_not_blamed_for_slow_computing(act):
    timeline = Performance(talk_of(sentences("john")[:8]), act).timeline(linked=0.7, error_s=0.03)
    assert diagnose(timeline).cause in ("falls_behind", "unclear")


def test_a_voice_that_never_rests_may_hide_slow_computing_so_its_figures_are_given_as_bounds():
    call = Performance(talk(), Act(1, slowness=1.2, length=1.7, kept_pause_s=0.16, paced=True))
    found = diagnose(timeline := call.timeline())
    hidden_s = found.parts.speaks_longer_s - call.true_parts(starts_s(timeline))["speaks_longer_s"]
    assert 1 < hidden_s < found.may_be_hidden_s
    assert found.estimates.faster_20_s < call.true_estimates(starts_s(timeline))["faster_20_s"]
    for each in (found, pooled([found, found])):
        sentence = why_late(Summary.model_construct(word_lag_s=each.mean_lag_s, diagnosis=each))
        assert each.cause == "unclear"
        assert sentence.endswith("either from a long voice or from working slower than real time.")
        assert what_would_help(each).count("up to") == what_would_help(each).count("s less") >= 2
        assert parts_of_lag(each).count("up to") == 1


def test_a_long_voice_that_caught_up_is_the_cause_and_only_what_followed_its_last_rest_is_a_bound():
    found = diagnose(performance("speaks_longer, paces it, and catches up in pauses").timeline())
    sentence = why_late(Summary.model_construct(word_lag_s=found.mean_lag_s, diagnosis=found))
    assert sentence.startswith("Up to ")
    assert sentence.endswith("The voice never rests, which may hide another cause.")
    assert 2 * found.may_be_slow_s < found.parts.speaks_longer_s


def test_audio_that_comes_early_shows_that_a_voice_which_never_rests_hides_nothing():
    found = diagnose(Performance(talk(), Act(1, length=1.5, kept_pause_s=0.16)).timeline())
    assert (found.cause, found.may_be_hidden_s, found.not_estimated) == ("speaks_longer", 0, None)
    assert "up to" not in what_would_help(found) + parts_of_lag(found)


def test_a_long_voice_that_keeps_running_dry_has_no_backlog_so_its_estimates_are_withheld_with_a_reason():
    timeline = performance("unclear, as its pauses are long too, and paced").timeline()
    found = diagnose(replace(timeline, stalls=[(each.start_s, each.start_s + 0.02) for each in timeline.output[::5]]))
    for each in (found, pooled([found, found])):
        assert (each.cause, each.estimates.faster_10_s) == ("unclear", None)
        assert parts_of_lag(each).endswith("has no estimate: what seems a long voice may be slow computing.")


def phrases_of(*sizes_and_pauses):
    """Source words of 0.3 s. Each phrase is a number of them, and the pause after it."""
    words, at_s = [], 0.5
    for size, pause_s in sizes_and_pauses:
        words += [Word(text="a", start_s=at, end_s=at + 0.3, arrived_s=at) for at in at_s + 0.3 * np.arange(size)]
        at_s += 0.3 * size + pause_s
    return words


def answered(source, sizes, ready_s, *, length=1, paced=True):
    """A system that takes turns of so many words, and has each ready at `ready_s(its end)`."""
    output, now_s = [], 0
    for size in sizes:
        sent_s = ready_s(source[len(output) + size - 1].end_s)
        for start_s in max(now_s + 0.2, sent_s) + 0.3 * length * np.arange(size):
            now_s = start_s + 0.3 * length
            output.append(Word(text="a", start_s=start_s, end_s=now_s, arrived_s=start_s if paced else sent_s))
    pairs = enumerate(zip(source, output, strict=True))
    return Timeline(source, output, [WordLink(source=at, word=at, lag_s=b.start_s - a.start_s) for at, (a, b) in pairs])


def test_bursts_of_audio_show_which_pauses_a_system_waits_for_though_its_voice_never_rests():
    source = phrases_of(*[(7, 0.42), (6, 0.22), (5, 0.52), (8, 0.32)] * 3)
    found = diagnose(answered(source, [13] * 6, lambda end_s: end_s + 0.9, length=1.45, paced=False))
    assert (found.cause, found.parts.steady_s) == ("waits_for_pause", pytest.approx(0.9, abs=0.1))


def test_three_turns_are_enough_to_part_waiting_from_slow_computing():
    timeline = answered(phrases_of((26, 0.8), (27, 0.9), (26, 1)), [26, 27, 26], lambda end_s: 1.35 * end_s + 1)
    found = diagnose(timeline)
    expected_s = 1, 0.35 * np.mean(starts_s(timeline))
    assert (found.parts.steady_s, found.parts.falls_behind_s) == pytest.approx(expected_s, abs=0.1)


def test_the_steady_part_of_a_system_that_waits_is_its_usual_delay_and_not_its_shortest():
    sizes, delays_s = [6, 12, 7, 14, 8, 13, 15], iter([0.7, 1, 1.05, 0.7, 1, 0.7, 1.1])
    source = phrases_of(*((size, 2.5) for size in sizes))
    found = diagnose(answered(source, sizes, lambda end_s: end_s + next(delays_s)))
    assert (found.cause, found.parts.steady_s) == ("waits_for_pause", pytest.approx(1, abs=0.1))


@pytest.mark.parametrize("seed", [15, 59])
def test_a_lag_that_wanders_upwards_by_fits_and_starts_is_not_slow_computing(seed):
    walk_s = 5 + np.cumsum(np.random.default_rng(seed).normal(0, 0.5, 60))
    habit = Habit("unclear", lambda start, end, _: start + walk_s[int(end // 1.5)], 1.5)
    timeline = habit.timeline(performance("steady").timeline().source, paced=True, seed=seed)
    assert diagnose(timeline).parts.falls_behind_s == 0


def test_a_word_that_was_timed_over_a_sound_before_it_makes_no_rest_and_no_pause_to_trim():
    source = phrases_of((30, 1), (30, 1))
    timeline = late_by(lambda at_s: 1 + 0.4 * at_s, source)
    output = [each.model_copy(update={"end_s": each.start_s + 0.42}) for each in timeline.output]
    output[30] = output[30].model_copy(update={"start_s": output[29].end_s})
    found = diagnose(replace(timeline, output=output))
    assert (found.parts.speaks_longer_s, found.parts.unexplained_s) == (
        pytest.approx(found.mean_lag_s - 1.2, abs=0.1),
        0,
    )
    assert found.estimates.pauses_trimmed_s == pytest.approx(found.mean_lag_s, abs=0.05)


@pytest.mark.parametrize("name", ["waits_for_pause, then streams", "speaks_longer, with its pauses too"])
def test_a_word_that_was_timed_over_the_pause_before_it_changes_little(name):
    timeline = performance(name).timeline()
    source, links = list(timeline.source), list(timeline.links)
    at = max(range(1, len(source)), key=lambda at: source[at].start_s - source[at - 1].end_s)
    source[at] = source[at].model_copy(update={"start_s": source[at - 1].end_s})
    links[at] = links[at].model_copy(update={"lag_s": timeline.output[at].start_s - source[at].start_s})
    found = diagnose(replace(timeline, source=source, links=links))
    assert dict(found.parts) == pytest.approx(dict(diagnose(timeline).parts), abs=0.2)


def test_a_lag_that_jumps_and_comes_back_is_unclear_and_gets_no_estimate():
    source = [Word(text="a", start_s=at, end_s=at + 0.3, arrived_s=at) for at in np.arange(0, 60, 0.3) if at % 15 < 6]
    found = diagnose(late_by(lambda at_s: 7 if 10 < at_s < 40 else 1, source))
    assert (found.cause, found.estimates.faster_10_s) == ("unclear", None)


def test_text_that_comes_a_sentence_at_a_time_waits_and_has_no_voice_to_speed_up():
    timeline = performance("waits_for_pause, then sends all at once").timeline()
    text = [word.model_copy(update=dict.fromkeys(["start_s", "end_s"], word.arrived_s)) for word in timeline.output]
    lags_s = [word.start_s - said.start_s for said, word in zip(timeline.source, text, strict=True)]
    links = [WordLink(source=at, word=at, lag_s=lag_s) for at, lag_s in enumerate(lags_s)]
    found = diagnose(Timeline(timeline.source, text, links, is_text=True))
    assert (found.cause, found.parts.steady_s) == ("waits_for_pause", pytest.approx(0.7, abs=0.15))
    assert found.estimates.faster_10_s is None


def test_what_a_stall_leaves_in_the_player_is_the_network_s_only_if_that_is_known_to_be_uneven():
    timeline = late_by(lambda at_s: 0.5 if at_s < 8 else 2, round_trip_s=0.1)
    pairs = zip(timeline.source, timeline.output, strict=True)
    timeline = replace(timeline, output=[b.model_copy(update={"arrived_s": a.start_s + 0.5}) for a, b in pairs])
    found = diagnose(replace(timeline, network_is_uneven=True))
    assert (found.cause, found.estimates.no_network_s) == ("network", pytest.approx(0.4, abs=0.05))
    assert diagnose(timeline).parts.network_s == 0.1


@pytest.mark.parametrize("seed", range(60))
def test_whatever_the_timeline_the_parts_add_up_and_no_estimate_is_worse(seed):
    chance = random.Random(seed)

    def words(count, at_s):
        for _ in range(count):
            start_s = at_s + chance.choice([0, 0, 0, 0.2, 1, 9])
            at_s = start_s + chance.choice([0, 0.1, 0.4])
            yield Word(text="a", start_s=start_s, end_s=at_s, arrived_s=start_s - chance.choice([0, 2]))

    source, output = list(words(count := chance.randint(1, 40), 0)), list(words(count, chance.uniform(-1, 40)))
    pairs = [(min(count - 1, at + chance.randrange(3)), at) for at in range(count)]
    links = [WordLink(source=a, word=b, lag_s=output[b].start_s - source[a].start_s) for a, b in pairs]
    stalls = chance.choice([None, [], [(at, at + 0.1) for at in range(90)]])
    found = diagnose(Timeline(source, output, links, stalls, chance.choice([None, 3]), seed % 5 == 0, seed % 3 == 0))
    assert sum(dict(found.parts).values()) == pytest.approx(np.mean([each.lag_s for each in links]), abs=1e-5)
    assert min(dict(found.parts).values()) >= min(0, found.mean_lag_s) - 1e-5
    assert (found.estimates.faster_10_s is None) == bool(found.not_estimated)
    assert all(lag_s is None or lag_s <= found.mean_lag_s + 1e-5 for _, lag_s in found.estimates)
