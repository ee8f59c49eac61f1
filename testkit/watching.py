"""Systems whose lag a test chooses, watched on a fake clock, and a webhook on 127.0.0.1."""

import asyncio
from dataclasses import replace
from itertools import cycle

import numpy as np
from aiohttp import web

from live_monitor.analysis.snapshot import Course, Snapshot, Talk, WordLag
from live_monitor.evidence import Instrument, Segment, Spread
from live_monitor.metrics import budgets
from live_monitor.settings import WatchSettings
from live_monitor.watching.alerts import AlertRules
from live_monitor.watching.watch_events import Alert, Status
from testkit.results import clip, linked
from testkit.trials import accounted, by_phrase

_PUNCTUAL = Spread(p50=0.5, p99=1, max=2)
_MOMENT = Snapshot(
    id="call",
    system="mock",
    language="en",
    phase="playing",
    now_s=0,
    source_duration_s=60,
    source_speech=[],
    heard_speech=[],
    final_words=[],
    provisional_words=[],
    system_text="",
    laal_s=None,
    backlog_s=0,
    silent_s=0,
    instrument=Instrument(send_lateness_ms=_PUNCTUAL, loop_lag_ms=_PUNCTUAL, send_blocked_ms=_PUNCTUAL, trusted=True),
)
# From the end of a sentence's translation until its words are final and matched.
RECOGNITION_S = 5
# Each clip's length, and the LAAL that it has when all is well.
CLIPS = {"short": (3, 1.2), "long": (7, 3.4), "middle": (5, 2.1)}
QUIET_S = 8
WORD_S = 0.4
PHRASE_WORDS = 5


def moment(now_s, **changes):
    return replace(_MOMENT, **{"now_s": now_s, "last_heard_s": now_s} | changes)


def status(call=None, **changes):
    return replace(Status("mock", 60, 1, 0, 300, {}, [], call, None), **changes)


def alert(id=1, message="it broke"):
    return Alert(alert="connection", state="firing", id=id, system="mock", message=message)


def ramp(from_s=0.0, until_s=np.inf, s_per_min=0.3):
    return lambda at_s: s_per_min / 60 * (min(max(at_s, from_s), until_s) - from_s)


def steady(_):
    return 0


def jitter(seed, kind):
    """0.3 s of it, as a bound or as a standard deviation."""
    generator = np.random.default_rng(seed)
    return {"bound": lambda: generator.uniform(-0.3, 0.3), "deviation": lambda: generator.normal(0, 0.3)}[kind]


class Watched:
    """`told` holds the time and the alert for each that fired or resolved."""

    def __init__(self, *limits, **settings):
        self.now_s, self.told = 0.0, []
        self.judge = AlertRules(
            WatchSettings(**settings),
            budgets.parse(limits),
            "mock",
            lambda alert: self.told.append((self.now_s, alert)),
        )

    @property
    def changes(self):
        return [f"{alert.alert} {alert.state}" for _, alert in self.told]

    def see(self, step_s, call):
        self.now_s += step_s
        self.judge.update(self.now_s, call)

    def close(self, scored, step_s=0, **how):
        self.now_s += step_s
        return self.judge.close(self.now_s, scored, **{"counted": True, "endless": False} | how)

    def long_call(self, length_s, extra, noise=lambda: 0, seed=0):
        """Sentences of 2 to 8 s, each 2 s late, plus `extra` of the time into the call, plus `noise`."""
        lengths, zero_s, start_s, sentences = np.random.default_rng([2, seed]), self.now_s, 0.0, []
        while True:
            end_s = start_s + lengths.uniform(2, 8)
            lag_s = 2 + extra((start_s + end_s) / 2) + noise()
            known_s = max(self.now_s - zero_s, end_s + lag_s + RECOGNITION_S)
            if known_s > length_s:
                return self
            sentences.append(Segment(start_s=start_s, end_s=end_s, text="said", lag_s=lag_s, group=len(sentences)))
            talk = Talk(sentences[:-3], sentences[-3:])
            self.see(zero_s + known_s - self.now_s, moment(known_s, talk=talk, source_duration_s=None))
            start_s = end_s

    def clips(self, length_s, extra, noise=lambda: 0, clips=CLIPS, every_s=0):
        """Call after call, each with its clip's own LAAL, plus `extra` of the time, plus `noise`."""
        for name, (duration_s, laal_s) in cycle(clips.items()):
            laal_s += extra(self.now_s + duration_s / 2) + noise()
            if self.now_s + (call_s := duration_s + laal_s + QUIET_S) > length_s:
                return self
            self.see(0, moment(0))
            self.close(clip(name, laal_s, duration_s=duration_s), call_s)
            self.now_s += max(0, every_s - call_s)

    def long_call_by_word(self, length_s, extra, noise=lambda: 0, words_alike=PHRASE_WORDS):
        """Each word is 2 s late, plus `extra` of the time into the call, plus `noise`, drawn every `words_alike`."""
        zero_s, starts_s = self.now_s, np.arange(0, length_s, WORD_S).tolist()
        lags_s = _lags_s(starts_s, 2, extra, noise, words_alike)
        words = list(map(WordLag, starts_s, lags_s))
        for count in range(PHRASE_WORDS * 2, len(words), PHRASE_WORDS * 2):
            known_s = starts_s[count] + 2 + RECOGNITION_S
            call = moment(known_s, course=Course(words[:count], lag_s=lags_s[count - 1]), source_duration_s=None)
            self.see(zero_s + known_s - self.now_s, call)
        return self

    def clips_by_word(self, length_s, extra, noise=lambda: 0, words_alike=PHRASE_WORDS):
        """As `clips`, with a lag for each word."""
        for name, (duration_s, own_s) in cycle(CLIPS.items()):
            starts_s = self.now_s + np.arange(0, duration_s, WORD_S)
            lags_s = _lags_s(starts_s, own_s, extra, noise, words_alike)
            if self.now_s + (call_s := duration_s + lags_s[-1] + QUIET_S) > length_s:
                return self
            self.see(0, moment(0))
            self.close(linked(name, lags_s), call_s)

    def long_call_delivering(self, delivered, step=2 * PHRASE_WORDS):
        """For each word of the source, whether it is delivered. The call is left going on."""
        zero_s, words = self.now_s, [(at * WORD_S, bool(each)) for at, each in enumerate(delivered)]
        for count in range(step, len(words) + 1, step):
            known_s = count * WORD_S + 2 + RECOGNITION_S
            call = moment(known_s, course=Course(delivered=words[:count]), source_duration_s=None)
            self.see(zero_s + known_s - self.now_s, call)
        return self

    def clips_delivering(self, delivered, words=20, clips=3):
        """The same, cut into calls of so many `words`, which play these `clips` in turn."""
        for turn, at in enumerate(range(0, len(delivered), words)):
            lags_s = [2 if each else None for each in delivered[at : at + words]]
            self.see(0, moment(0))
            self.close(accounted(f"clip-{turn % clips}", lags_s), words * WORD_S + QUIET_S)
        return self


def delivering(seed, *spells, words=PHRASE_WORDS):
    """Whether each word is delivered. A spell is a number of words and their share. So many `words` go together."""
    generator = np.random.default_rng(seed)
    return np.concatenate([~by_phrase(generator, count, 1 - share, 0, words) for count, share in spells]).tolist()


def _lags_s(starts_s, own_s, extra, noise, words_alike):
    noises_s = [noise() for _ in starts_s[::words_alike]]
    return [own_s + extra(start_s) + noises_s[at // words_alike] for at, start_s in enumerate(starts_s)]


class Hook:
    """For `serving_http`. It answers with `statuses` and then with 200, or if `held` only once it is `released`."""

    def __init__(self, statuses=(), held=False):
        self.paths, self.bodies, self.released = [], [], not held
        self._statuses = iter(statuses)

    def routes(self):
        return [web.post("/{path:.*}", self._take)]

    async def close(self):
        self.released = True

    async def _take(self, request):
        self.paths.append(request.path)
        self.bodies.append(await request.json())
        while not self.released:
            await asyncio.sleep(0.02)
        return web.Response(status=next(self._statuses, 200))
