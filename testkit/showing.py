"""Made-up calls for the live views, and what a terminal would show of them."""

import io
import math
from bisect import bisect_right
from functools import cache
from itertools import cycle, islice

from rich.console import Console

from live_monitor.analysis.sentences.matching import TimedWord
from live_monitor.analysis.snapshot import Course, WordLag
from live_monitor.evidence import Word
from live_monitor.languages import units, written_units
from live_monitor.views.board import Board, budgets_in
from live_monitor.views.terminal.frame import frame
from testkit.watching import moment

WORD_S, SENTENCE_WORDS, PAUSE_S = 0.4, 14, 1.2
TEXTS = {
    "en": "Good morning, and welcome to the harbour. The new bridge will open in spring, a year later than hoped. "
    "Steel cost more than anyone expected, and the winter was long. ",
    "de": "Guten Morgen und willkommen im Hafen. Die neue Brücke öffnet im Frühling, ein Jahr später als erhofft. "
    "Stahl war teurer als erwartet, und der Winter war lang. ",
    "fr": "Bonjour et bienvenue au port. Le nouveau pont ouvrira au printemps, un an plus tard que prévu. "
    "L'acier a coûté plus cher qu'attendu, et l'hiver a été long. ",
    "ja": "おはようございます。港へようこそ。新しい橋は一年遅れて春に開通します。鉄は高く、冬は長かったのです。",
    "ar": "صباح الخير ومرحبا بكم في الميناء. سيفتتح الجسر الجديد في الربيع بعد عام من الموعد. كان الشتاء طويلا. ",
}


class Clock:
    now_s = 0.0

    def __call__(self):
        return self.now_s


@cache
def _whole(language, lag_s, length_s):
    starts_s = [at * WORD_S + at // SENTENCE_WORDS * PAUSE_S for at in range(int(length_s / WORD_S))]
    said = map(TimedWord, cycle(written_units(TEXTS["en"], "en")), starts_s, (each + WORD_S for each in starts_s))
    links = [WordLag(at_s, lag_s + 0.4 * math.sin(at_s / 5) + 0.3 * math.sin(at_s / 31)) for at_s in starts_s]
    words = [
        Word(text=text, start_s=link.heard_s, end_s=link.heard_s + WORD_S, arrived_s=link.heard_s)
        for text, link in zip(cycle(units(TEXTS.get(language, TEXTS["en"]), language)), links)
    ]
    return list(said), words, links, [(at_s, True) for at_s in starts_s]


def _speech(words, now_s):
    first = max(0, len(words) // SENTENCE_WORDS - 299) * SENTENCE_WORDS
    parts = (words[at : at + SENTENCE_WORDS] for at in range(first, len(words), SENTENCE_WORDS))
    return [(part[0].start_s, min(part[-1].end_s, now_s)) for part in parts]


def call_at(now_s, language="de", lag_s=2, **changes):
    """So far into an endless English talk, all of it heard about `lag_s` late. Four words are provisional."""
    said, words, links, delivered = _whole(language, lag_s, 600 * math.ceil((now_s + 1) / 600))
    said, words = (each[: bisect_right(each, now_s, key=lambda word: word.start_s)] for each in (said, words))
    links = list(islice(links, len(words)))
    made = {
        "language": language,
        "phase": "listening",
        "source_duration_s": None,
        "source_words": said[-1000:],
        "source_speech": _speech(said, now_s),
        "heard_speech": _speech(words, now_s),
        "final_words": words[:-4],
        "provisional_words": words[-4:],
        "last_heard_s": min(words[-1].end_s, now_s) if words else None,
        "course": Course(links, lag_s=links[-1].lag_s if links else None, delivered=delivered[: len(links)]),
    }
    return moment(now_s, **made | changes)


def board_of(*news, budgets=(), clock=None):
    board = Board(budgets_in(budgets), real_time=clock is not None, clock=clock or Clock())
    for each in news:
        board.update(each)
    return board


def screen(width=80, height=24, **options):
    return Console(file=io.StringIO(), width=width, height=height, **options)


def drawn(*news, width=80, height=24, budgets=()):
    """The frame that these snapshots or statuses leave, with no colour."""
    console = screen(width, height)
    console.print(frame(board_of(*news, budgets=budgets).tiles(), console, height - 2))
    return console.file.getvalue()
