"""Items with all that an interval tier cannot hold as it is, and the labelled intervals that each should give."""

from live_monitor.evidence import Word, WordLink
from testkit.results import clip

_EMPTY = {name: [] for name in ("source", "source-link", "output", "output-link", "lag")}


def words(*each):
    return [Word(text=text, start_s=start_s, end_s=end_s, arrived_s=start_s) for text, start_s, end_s in each]


def _item(source, links, **output):
    linked = [WordLink(source=at, word=word, lag_s=lag_s) for at, word, lag_s in links]
    return clip("a", duration_s=3).with_item(**{"source_words": source, "links": linked, "words": []} | output)


CASES = {
    "speech": (
        _item(
            words(('"Non"', 0, 0.5), ("c'est", 0.4, 0.9), ("!<50%>", 1, 1), ("ça", 1.1, 1.5)),
            [(3, 2, 2.4), (0, 1, 2.0), (1, 2, 3.1)],
            words=words(("مرحبا", -1.25, -0.5), ('""否', 2, 2.3), ("a\nb😀", 3.5, 4)),
        ),
        {
            "source": [[0, 0.4, '"Non"'], [0.4, 0.9, "c'est"], [1, 1.1, "!<50%>"], [1.1, 1.5, "ça"]],
            "source-link": [[0, 0.4, "1"], [0.4, 0.9, "2"], [1.1, 1.5, "3"]],
            "output": [[-1.25, -0.5, "مرحبا"], [2, 2.3, '""否'], [3.5, 4, "a b😀"]],
            "output-link": [[2, 2.3, "1"], [3.5, 4, "2 3"]],
            "lag": [[2, 2.3, "2.000"], [3.5, 4, "3.100 2.400"]],
        },
    ),
    "text": (
        _item(
            words(("oui", 0.2, 0.5)),
            [(0, 2, 1.8)],
            text_words=words(("revised", 5, 5), ("all", 2, 2), ("at", 2, 2), ("once", 2, 2)),
        ),
        {
            "source": [[0.2, 0.5, "oui"]],
            "source-link": [[0.2, 0.5, "1"]],
            "output": [[2, 2.001, "all"], [2.001, 2.002, "at"], [2.002, 2.202, "once"], [5, 5.2, "revised"]],
            "output-link": [[2.001, 2.002, "1"]],
            "lag": [[2.001, 2.002, "1.800"]],
        },
    ),
    "silence": (_item([], []), _EMPTY),
}
