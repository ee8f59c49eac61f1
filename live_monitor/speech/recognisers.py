"""The two recognisers: Whisper alone, and Parakeet with a small Whisper that times its words and checks on it."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from math import inf, log

import numpy as np

from live_monitor.audio import ASR_RATE, Samples, Span, asr_samples, silence
from live_monitor.errors import ModelError
from live_monitor.languages import UNSPACED, join_units, sound_alike, unit_spans, units
from live_monitor.models.parakeet_files import LANGUAGES
from live_monitor.models.whisper_files import size_of, timing_of
from live_monitor.speech import identify
from live_monitor.speech.asr import SHORTEST_WORD, AsrWord, Recognised, around_skipped_speech, place_words
from live_monitor.speech.parakeet import Parakeet, Token, log_probability_of, text_of
from live_monitor.speech.stream import Window
from live_monitor.speech.vad import breaks_in
from live_monitor.speech.whisper import FULL_CONTEXT_S, SHORT_CONTEXT_S, TIGHT_SIZES, Encoded, Whisper

# Each try's context and beams.
_TRIES = ((SHORT_CONTEXT_S, 5), (FULL_CONTEXT_S, 5))
# A context that just fits the window. It loses words in French, and in English below the mean log probability _SURE.
_CHEAP_TRY = (None, 1)
_SURE = -0.15
_LANGUAGE_PART_S = 2.5
# A word or two can sound like any language.
_TELLING_S, _TELLING_WORDS, _TELLING_PROBABILITY = 2, 6, 0.8
_LEAD_IN = asr_samples(0.1)
_LAST_LETTER = asr_samples(0.08)
# So much of the committed speech is decoded again. Whisper has its words as a forced prefix.
_CONTEXT = asr_samples(0.5)
_LOOP = re.compile(r"(\D{2,16}?)\1{7}")


class WhisperRecogniser:
    """Each window is transcribed in the one of the `languages` that it sounds like, or in any if there are none.

    One that is `brief` has only one try at each.
    """

    def __init__(self, whisper: Whisper, model: str, languages: Sequence[str], *, brief: bool = False) -> None:
        if unknown := [language for language in languages if not whisper.knows(language)]:
            raise ModelError(f"the model {model} does not know the language {unknown[0]!r}. Use large-v3.")
        self.whisper, self.languages = whisper, languages
        may_be_english = "en" in languages or not languages
        cheap = (_CHEAP_TRY,) if may_be_english and size_of(model) in TIGHT_SIZES else ()
        self._tries = _TRIES[:1] if brief else (*cheap, *_TRIES)
        self._lag = asr_samples(timing_of(model).lag_s)

    def provisional(self, window: Window, committed: Sequence[AsrWord] = ()) -> Recognised:
        """Only the end of the window is decoded, and only a loop earns a second try."""
        window, context = _open_end(window, committed)
        encoded = self.whisper.encode_tightly(_prepared(window))
        odds = self.odds(encoded, self.languages)
        language = _likeliest(odds, self.languages)
        prefix = join_units([word.text for word in context], language)
        decoded = self.whisper.decode(encoded, language, prefix=prefix)
        if not decoded.finished:
            encoded = self.whisper.encode(_prepared(window))
            decoded = self.whisper.decode(encoded, language, prefix=prefix)
        words = self._words(window, encoded, decoded.text, language) if decoded.finished else ()
        other = _other_language(window, language, odds)
        return Recognised(decoded.text, words[len(context) :], other_language=other, language=language)

    def final(self, window: Window, spoken_in: str | None = None) -> Recognised:
        """Checked, and tried again in a costlier way if the check fails."""
        audio, languages = _prepared(window), [spoken_in] if spoken_in else self.languages
        for context_s, beams in self._tries:
            encoded = self.whisper.encode(audio, context_s) if context_s else self.whisper.encode_tightly(audio)
            odds = self.odds(encoded, languages)
            language = _likeliest(odds, languages)
            if beams == 1 and language != "en":
                continue
            decoded = self.whisper.decode(encoded, language, beams=beams)
            if beams == 1 and decoded.log_probability < _SURE:
                continue
            words = self._words(window, encoded, decoded.text, language)
            if plausible := decoded.finished and _plausible(window, words, language, decoded.log_probability):
                break
        if decoded.no_speech_probability > 0.6 and decoded.log_probability < -1:
            return Recognised(doubtful=True)  # Whisper's own rule for text made up out of noise
        found = Recognised(decoded.text, words, not plausible, None, language, log_probability=decoded.log_probability)
        in_parts = _in_parts(window, found, lambda part: self.final(part, language))
        return in_parts or self.marked_foreign(window, found, _other_language(window, language, odds), odds)

    def odds(self, encoded: Encoded, languages: Sequence[str]) -> dict[str, float]:
        return self.whisper.language_odds(encoded, languages[0] if len(languages) == 1 else None)

    def boundaries(self, encoded: Encoded, texts: Sequence[str], language: str) -> list[int]:
        """Around the words, as positions in their window's audio."""
        boundaries = [at - _LEAD_IN - self._lag for at in self.whisper.align(encoded, texts, language)]
        return [*boundaries[:-1], boundaries[-1] + _LAST_LETTER]

    def marked_foreign(
        self, window: Window, found: Recognised, other: str | None, odds: dict[str, float]
    ) -> Recognised:
        if other and (foreign := tuple(self._foreign_parts(window, found.language))):
            return replace(found, other_language=other, foreign=foreign, other_probability=odds[other])
        return found

    def _foreign_parts(self, window: Window, language: str) -> Iterator[Span]:
        count = round(_sounding_s(window) / _LANGUAGE_PART_S)
        for start, end in pairwise(np.linspace(*window.span, max(1, count) + 1, dtype=int).tolist()):
            if count > 1 and (part := window.part(start, end)).stretches:
                odds = self.whisper.language_odds(self.whisper.encode_tightly(_prepared(part)))
                if sound_alike(_likeliest(odds), language):
                    continue
            yield start, end

    def _words(self, window: Window, encoded: Encoded, text: str, language: str) -> tuple[AsrWord, ...]:
        texts = units(text, language)
        return _placed(window, texts, self.boundaries(encoded, texts, language)) if texts else ()


# Parakeet drops or invents whole phrases where speech begins or ends abruptly, and beside digital silence. So breaks
# are closed up, silence goes around the speech, and a faint noise under it all.
_PADDING, _DITHER = asr_samples(0.25), np.float32(0.0005)
# Parakeet is surer of its tokens than Whisper is. This brings its log probabilities to Whisper's scale.
_AS_WHISPER = 3
# Below the last it is lost, as with some robotic voices, and any text from Whisper that is no loop is better.
_UNSURE, _SECOND_TRY, _LOST = -0.45, -0.7, -2
# Whisper's boundary is kept this near Parakeet's own, which is coarse but never far out.
_FURTHEST_FROM_TOKEN = asr_samples(0.24)
# Speech was skipped if so much of it lies between one token's latest end and the next.
_LONGEST_TOKEN, _SKIPPED = asr_samples(0.3), asr_samples(0.45)
# Speech is outside Parakeet's languages below the first probability of being in them, or the second if it is unsure.
_SURELY_UNKNOWN, _LIKELY_UNKNOWN = 0.03, 0.5
# How much a text's log-likelihoods count beside those of its sound. They are far too sure of themselves.
_TEXT_WEIGHT = 0.2


class ParakeetRecogniser:
    """`companion` has the same languages. The models are loaded by calling `parakeet`, and `others` for the languages
    that it does not know, so that neither is fetched for speech that does not need it.
    """

    def __init__(
        self, parakeet: Callable[[], Parakeet], companion: WhisperRecogniser, others: Callable[[], WhisperRecogniser]
    ) -> None:
        self._parakeet, self._companion, self._others = parakeet, companion, others
        self._languages = companion.languages

    def provisional(self, window: Window, committed: Sequence[AsrWord] = ()) -> Recognised:
        """With Parakeet's own times, and the language by the text alone."""
        window, _ = _open_end(window, committed)
        tokens = self._tokens(window)
        if not (texts := units(text := text_of(tokens), "en")):
            return Recognised()
        language = _likeliest(identify.text_scores(text.lower()), self._languages)
        other = identify.other_language([f"{each} " for each in texts], language)
        found = Recognised(text, _placed(window, texts, _boundaries(tokens)), other_language=other, language=language)
        return found.after(committed[-1].end) if committed else found

    def final(self, window: Window, spoken_in: str | None = None) -> Recognised:
        """Parakeet cannot be held to a language, so both the sound and the text are asked which it was."""
        companion, languages = self._companion, [spoken_in] if spoken_in else self._languages
        encoded = companion.whisper.encode_tightly(_prepared(window), to_decode=False)
        odds = {} if languages else companion.odds(encoded, languages)
        known = sum(odds.get(each, 0) for each in LANGUAGES)
        tokens = self._with_skipped(window, self._tokens(window)) if languages or known > _SURELY_UNKNOWN else []
        text, log_probability, seconds = text_of(tokens), _AS_WHISPER * log_probability_of(tokens), _sounding_s(window)
        texts, by_text = units(text, "en"), identify.text_scores(text.lower())
        is_plain = log_probability > _SURE and len(texts) >= max(_TELLING_WORDS, 1.5 * seconds)
        if is_plain and _likeliest(by_text) in languages:
            odds = {_likeliest(by_text): 1.0}
        odds = odds or companion.odds(encoded, languages)
        is_sure = log_probability > _UNSURE and len(texts) >= seconds
        evidence = _with_text(odds, by_text) if is_sure else odds
        if (language := _likeliest(evidence, languages)) not in LANGUAGES:
            if languages or (seconds > _TELLING_S and known < _LIKELY_UNKNOWN):
                return self._others().final(window, language if languages else None)
            if not is_sure:
                return companion.final(window)
            language = _likeliest(evidence, sorted(LANGUAGES))

        words = self._words(window, encoded, tokens, language)
        plausible = _plausible(window, words, language, log_probability)
        found = Recognised(text, words, not plausible, None, language, log_probability=log_probability)
        # The companion hardly knows some languages. When Parakeet slips, it is mostly into English.
        reads_right = (
            _likeliest(evidence) == language if is_sure else language != "en" and _likeliest(by_text) == language
        )
        other = None if plausible and reads_right else _other_language(window, language, odds)
        slipped_into = identify.other_language([f"{each} " for each in texts], language)
        if slipped_into and plausible and sound_alike(slipped_into, _likeliest(odds)):
            other = _likeliest(odds)
        if other:
            return companion.marked_foreign(window, found, other, odds) if words else companion.final(window, language)
        return self._mended(window, found, has_slipped=slipped_into is not None)

    def _mended(self, window: Window, found: Recognised, *, has_slipped: bool) -> Recognised:
        """Speech that was skipped is tried alone. Where that is no help, Whisper has the second try."""
        if not has_slipped and (in_parts := _in_parts(window, found, lambda part: self.final(part, found.language))):
            return in_parts
        if has_slipped or not found.words or found.log_probability < _SECOND_TRY:
            again = self._companion.final(window, found.language)
            is_good = not again.doubtful and again.log_probability > _SECOND_TRY
            is_better = found.log_probability < _LOST < again.log_probability and not _LOOP.search(again.text)
            if again.words and (is_good or is_better):
                return again
        return replace(found, doubtful=found.doubtful or has_slipped)

    def _words(self, window: Window, encoded: Encoded, tokens: list[Token], language: str) -> tuple[AsrWord, ...]:
        if not (texts := units(text_of(tokens), language)):
            return ()
        own, aligned = np.array(_boundaries(tokens)), self._companion.boundaries(encoded, texts, language)
        near = np.clip(aligned, own - _FURTHEST_FROM_TOKEN, own + _FURTHEST_FROM_TOKEN)
        return _placed(window, texts, np.maximum.accumulate(near).tolist())

    def _tokens(self, window: Window) -> list[Token]:
        """Each with its start in the window's audio."""
        return self._transcribed(_levelled(window), window.sounds[0][0], window.sounds[-1][1])

    def _with_skipped(self, window: Window, tokens: list[Token]) -> list[Token]:
        """Parakeet passes over a few words where the voice changes, but not if they are alone."""
        audio, found = _levelled(window), [*tokens]
        for start, end in _gaps(window, tokens):
            again = self._transcribed(audio[start:end], 0, end - start)
            if _AS_WHISPER * log_probability_of(again) > _SECOND_TRY:
                found += [replace(token, start=start + token.start) for token in again]
        return sorted(found, key=lambda token: token.start)

    def _transcribed(self, audio: Samples, speech_start: int, speech_end: int) -> list[Token]:
        kept = np.ones(len(audio), np.bool_)
        for start, end in breaks_in(audio):
            kept[start:end] = False
        before, after = (max(0, _PADDING - margin) for margin in (speech_start, len(audio) - speech_end))
        padded, places = np.pad(audio[kept], (before, after)), np.pad(np.flatnonzero(kept), (before, after), "edge")
        dither = _DITHER * np.random.default_rng(0).standard_normal(len(padded), np.float32)
        tokens = self._parakeet().transcribe(padded + dither)
        return [replace(token, start=int(places[token.start])) for token in tokens]


def _open_end(window: Window, committed: Sequence[AsrWord]) -> tuple[Window, list[AsrWord]]:
    """The window from the last few committed words on, and those words."""
    context = [word for word in committed if word.end > committed[-1].end - _CONTEXT]
    if len(context) < len(committed) and (tail := window.part(context[0].start, window.span[1])).stretches:
        return tail, context
    return window, context


def _gaps(window: Window, tokens: Sequence[Token]) -> Iterator[Span]:
    """Speech between two words that got no token, in the window's audio. Digits do not show how long they took."""
    spoken = [token for token in tokens if any(map(str.isalnum, token.text))]
    for before, after in pairwise([None, *spoken, None]) if spoken else ():
        start, end = before.start + _LONGEST_TOKEN if before else 0, after.start if after else len(window.audio)
        if (after and after.text[0] != " ") or (before and before.text[-1].isdigit()):
            continue
        if sum(max(0, min(b, end) - max(a, start)) for a, b in window.sounds) > _SKIPPED:
            first, last = window.to_buffer((start, end))
            if first < window.own[1] and last > window.own[0] - _LONGEST_TOKEN:
                yield start, end


def _boundaries(tokens: Sequence[Token]) -> list[int]:
    """Around the words, by the tokens that begin them, as positions in their window's audio."""
    ends = list(accumulate(len(token.text) for token in tokens))
    spans = unit_spans("".join(token.text for token in tokens), "en")
    starts = [tokens[bisect_right(ends, start)].start for start, _ in spans]
    last = tokens[bisect_right(ends, spans[-1][1] - 1)].start + _FURTHEST_FROM_TOKEN // 2
    return [*starts, last]


def _with_text(odds: dict[str, float], scores: dict[str, float]) -> dict[str, float]:
    least = min(scores.values())
    return {each: log(max(odd, 1e-9)) + _TEXT_WEIGHT * scores.get(each, least) for each, odd in odds.items()}


def _likeliest(scores: dict[str, float], among: Sequence[str] = ()) -> str:
    return max(among or scores, key=lambda language: scores.get(language, -inf))


def _other_language(window: Window, language: str, odds: dict[str, float]) -> str | None:
    likeliest = _likeliest(odds)
    sure = odds[likeliest] > _TELLING_PROBABILITY and _sounding_s(window) > _TELLING_S
    return likeliest if sure and not sound_alike(likeliest, language) else None


def _placed(window: Window, texts: Sequence[str], boundaries: Sequence[int]) -> tuple[AsrWord, ...]:
    spans = place_words(boundaries, window.sounds, window.splices)
    return tuple(AsrWord(text, *window.to_buffer(span)) for text, span in zip(texts, spans, strict=True))


def _in_parts(window: Window, whole: Recognised, recognise: Callable[[Window], Recognised]) -> Recognised | None:
    """If some of the window's speech got no words: that speech and the rest, each recognised alone."""
    windows = around_skipped_speech(window, [(word.text, (word.start, word.end)) for word in whole.words])
    if len(windows) < 2:
        return None
    parts = [recognise(each) for each in windows if each.span[0] < window.own[1] and each.span[1] > window.own[0]]
    spoken = [part for part in parts if part.words]
    cut_in_a_sound = sum(len(each.sounds) for each in windows) > len(window.sounds)
    return Recognised(
        join_units([part.text for part in spoken], whole.language),
        tuple(word for part in spoken for word in part.words),
        cut_in_a_sound or any(part.doubtful for part in parts),
        next((part.other_language for part in parts if part.other_language), None),
        whole.language,
        tuple(span for part in parts for span in part.foreign),
        max(part.other_probability for part in parts),
        min((part.log_probability for part in spoken), default=0),
    )


def _plausible(window: Window, words: Sequence[AsrWord], language: str, log_probability: float) -> bool:
    seconds, unspaced = _sounding_s(window), language in UNSPACED
    # Words that were never said have no sound to go to, and are squeezed together.
    squeezed = "".join("x" if word.end - word.start <= SHORTEST_WORD else " " for word in words)
    return (
        log_probability >= -1
        and seconds / 2 <= len(words) <= 2 + (25 if unspaced else 8) * seconds
        and "x" * (6 if unspaced else 3) not in squeezed
        and not any(_LOOP.search(word.text) for word in words)
    )


def _levelled(window: Window) -> Samples:
    """At one level, since the features of both models depend on it."""
    return window.audio * np.float32(0.5 / max(float(np.abs(window.audio).max()), 1e-4))


def _prepared(window: Window) -> Samples:
    """For Whisper, which must not meet speech on its very first frame."""
    return np.concatenate([silence(_LEAD_IN), _levelled(window)])


def _sounding_s(window: Window) -> float:
    return sum(end - start for start, end in window.sounds) / ASR_RATE
