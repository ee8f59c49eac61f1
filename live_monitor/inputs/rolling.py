"""The words that each caption adds to the screen. Live ones roll up or are painted on, and so show a word again."""

import html
import re
import unicodedata
from collections import deque
from dataclasses import dataclass
from difflib import SequenceMatcher

from live_monitor.inputs import spoken

# A ruby's reading, a tag of SubRip or WebVTT, an override of SubStation or MicroDVD, and characters with no width.
_MARKUP = re.compile(
    r"<r[tp]\b[^<>]*+>[^<]*+|</?[A-Za-z][^<>]*+>|<\d[\d:.]*+>|\{(?:\\|[A-Za-z]:)[^{}]*+\}|[\u200b\u200e\u200f\u2060\ufeff]"
)
_BREAK = re.compile(r"\\[Nn]|<br\s*+/?>", re.IGNORECASE)
_UNCLOSED_NOTE = re.compile(r"\[[^\[\]]*+$|[♩♪♫♬🎵🎶]")
_NEW_SPEAKER = re.compile(r">>++|^[^\S\n]*+[-–—](?!\d)", re.MULTILINE)
_LABEL = re.compile(r"([^\W\d][\w.'’-]*+(?: [\w.'’#-]++){0,2}) ?:(?: (.*)|$)")
# Thai, Lao, Tibetan, Burmese, Khmer, kana and Chinese characters.
_UNSPACED = "\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\s{_UNSPACED}]+")
_UNSPACED_LETTER = re.compile(f"[{_UNSPACED}]")

# A caption that follows within a frame never left the screen. One that rolls on after a pause follows within the other.
_UNBROKEN_S, _SOON_S = 0.05, 2.0
# Subtitling tools put a few frames between any two cues. Among captions that roll, that is no break either.
_FLICKER_S = 0.25
# So many words are not said twice in a row by chance.
_NO_CHANCE_WORDS = 3
_MOST_ROWS, _ROLLING_CUES, _MOST_LETTERS, _MOST_SPEAKERS = 8, 3, 1000, 200


@dataclass
class _Caption:
    text: str
    end_s: float
    letters: str
    """Without case, spaces or punctuation, which often change as a caption grows."""
    places: list[int]
    """Where each letter is in `text`."""

    @classmethod
    def of(cls, text: str, end_s: float) -> "_Caption":
        places = [at for at, character in enumerate(text) if unicodedata.category(character)[0] in "LNM"]
        return cls(text, end_s, "".join(text[at].lower()[0] for at in places), places)

    def before(self, letter: int) -> str:
        """What stands between this letter and the one before. The first begins a line."""
        return self.text[self.places[letter - 1] + 1 : self.places[letter]] if letter else "\n"


class Screen:
    """Is shown one track's cues, in the order of their starts. It keeps only the last few."""

    def __init__(self) -> None:
        self._shown: deque[_Caption] = deque(maxlen=_MOST_ROWS)
        self._since_rolled = _ROLLING_CUES
        self._speakers: deque[str] = deque(maxlen=_MOST_SPEAKERS)

    def show(self, start_s: float, end_s: float, written: str) -> str:
        """What this cue adds to the text so far. A space leads it, unless it carries on a word."""
        new = _Caption.of(plain(written, self._speakers), end_s)
        if not new.letters:
            return ""
        visible = [each for each in reversed(self._shown) if start_s - each.end_s <= _UNBROKEN_S]
        if whole := next((each for each in visible if _holds(each, new)), None):
            whole.end_s = max(whole.end_s, end_s)
            return ""
        earlier = visible or list(self._shown)[-1:]
        rests = [rest for old in earlier if (rest := self._rest(old, new, start_s - old.end_s)) is not None]
        self._shown.append(new)
        self._since_rolled = 0 if rests else self._since_rolled + 1
        return min(rests, key=len, default=f" {new.text}").replace("\n", " ")

    def _rest(self, old: _Caption, new: _Caption, gap_s: float) -> str | None:
        """What follows the part of `new` that was in `old`. None if it does not begin with any."""
        is_rolling = self._since_rolled < _ROLLING_CUES
        is_unbroken = gap_s <= (_FLICKER_S if is_rolling else _UNBROKEN_S)
        for first in range(max(0, len(old.letters) - min(len(new.letters), _MOST_LETTERS)), len(old.letters)):
            if not new.letters.startswith(old.letters[first:]):
                continue
            kept, count = old.text[old.places[first] :], len(old.letters) - first
            rest = new.text[new.places[count - 1] + 1 :]
            is_long, is_whole = _words(kept) >= _NO_CHANCE_WORDS, count == len(new.letters)
            if not is_whole and not new.before(count) and not _UNSPACED_LETTER.match(rest):  # a word grows
                is_repeat = is_unbroken and "\n" in old.before(first) and kept[-1].isalnum()
            elif is_whole:
                is_repeat = is_rolling and gap_s <= _SOON_S
            elif "\n" in old.before(first):
                is_repeat = is_long or (gap_s <= _SOON_S and (is_rolling or kept in new.text or kept[-1].isalnum()))
            else:  # the text slides by, whatever its lines
                is_edge = bool(old.before(first) or _UNSPACED_LETTER.match(kept))
                follows_on = is_unbroken and (is_long or (is_rolling and _words(kept) >= 2))
                is_repeat = is_edge and (follows_on or (is_rolling and is_long))
            if is_repeat:
                return rest.removeprefix(old.text[old.places[-1] + 1 :])
        return _after_correction(old, new) if is_rolling and is_unbroken else None


def _holds(old: _Caption, new: _Caption) -> bool:
    """Whether `new` is some whole lines of `old`."""
    first = old.letters.find(new.letters)
    while first >= 0:
        stop = first + len(new.letters)
        if "\n" in old.before(first) and (stop == len(old.letters) or "\n" in old.before(stop)):
            return True
        first = old.letters.find(new.letters, first + 1)
    return False


def _after_correction(old: _Caption, new: _Caption) -> str | None:
    """A live captioner mends a word and goes on. What follows the last word that stayed is new."""
    before, after = (list(_WORD.finditer(each.text[:_MOST_LETTERS])) for each in (old, new))
    was, now = ([_Caption.of(word[0], 0).letters for word in side] for side in (before, after))
    *blocks, _ = SequenceMatcher(None, was, now, autojunk=False).get_matching_blocks()
    if not blocks:
        return None
    same, stop = sum(block.size for block in blocks), blocks[-1].b + blocks[-1].size
    is_mended = same >= 2 and 3 * same >= 2 * max(stop, len(before) - blocks[0].a)
    return new.text[after[stop - 1].end() :] if is_mended else None


def _words(text: str) -> float:
    return len(_WORD.findall(text)) - len(_UNSPACED_LETTER.findall(text)) / 2


def plain(written: str, speakers: deque[str] | None = None) -> str:
    """The lines of a cue with only what was said: no markup, speakers' names or notes of sounds.

    `speakers` has the names that earlier cues had, and gains this one's.
    """
    speakers = deque() if speakers is None else speakers
    text = html.unescape(_MARKUP.sub("", _BREAK.sub("\n", written))).replace("\\h", " ")
    text = _UNCLOSED_NOTE.sub("", spoken.without_sounds(unicodedata.normalize("NFC", text)))
    lines = (_unlabelled(" ".join(line.split()), speakers) for line in _NEW_SPEAKER.sub("\n", text).split("\n"))
    return "\n".join(filter(None, lines))


def _unlabelled(line: str, speakers: deque[str]) -> str:
    """A label is a name in capitals, one with capital initials that a sentence follows, or one that was a label before.

    A meeting's captions name the speaker in every cue, even in the middle of a sentence.
    """
    if not (match := _LABEL.fullmatch(line)):
        return line
    name, said = match[1], match[2] or ""
    has_initials = name[0].isupper() and not any(word[0].islower() for word in name.split())
    if name not in speakers and (name.isupper() or (has_initials and not said[:1].islower())):
        speakers.append(name)
    return said if name in speakers else line
