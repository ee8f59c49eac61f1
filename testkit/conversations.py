"""Two people who take turns, and their translations, as timed words or as speech."""

from dataclasses import replace

from live_monitor.audio import from_pcm
from live_monitor.inputs import samples
from live_monitor.inputs.media import decode
from testkit.recordings import write_recording
from testkit.speech import RATE, Clip, Script, silence
from testkit.translations import SENTENCE_S, spoken


def conversation(languages=("en", "de"), gaps_s=(1, 1), every_s=16, targets=None, count=8):
    """The source and the output, each by the speaker's language. A turn is a sentence, answered its gap after it."""
    source, output = {each: [] for each in languages}, {each: [] for each in languages}
    for number in range(count):
        side, start_s = number % 2, number * every_s
        answered_s = start_s + SENTENCE_S + gaps_s[side]
        source[languages[side]] += _sentence(languages[side], number % 8, start_s)
        output[languages[side]] += _sentence((targets or languages[::-1])[side], number % 8, answered_s)
    return source, output


def _sentence(language, number, start_s):
    words = spoken(language, [number], lambda _: start_s)
    return [*words[:-1], replace(words[-1], text=words[-1].text.strip() + " ")]


def in_order(words):
    return sorted(words, key=lambda word: word.start_s)


def record(folder, source, output, **settings):
    """A call whose source is text and whose output is captions."""
    source = in_order(source)
    return write_recording(
        folder,
        silence(source[-1].end_s),
        Script(tuple((word.start_s, word.text) for word in in_order(output))),
        is_text=True,
        source_words=[(word.text.strip(), word.start_s, word.end_s) for word in source],
        settings=settings,
    )


def sample_sentence(language, number):
    """Of a built-in sample, with its words' times."""
    before = " ".join(samples.lines(language)[:number]).split()
    whole = Clip(from_pcm(decode(samples.audio(language), RATE)), samples.words_of(language))
    words = whole.words[len(before) :][: len(samples.lines(language)[number].split())]
    return whole.cut(words[0][1] - 0.1, words[-1][2] + 0.1)


def spoken_call(languages=("en", "fr"), gaps_s=(0.5, 1.5), numbers=(0, 1, 4, 6)):
    """The source and what was heard, as clips on one clock. A gap runs between two sentences' first and last words."""
    source = heard = silence(0.3)
    for at, number in enumerate(numbers):
        said, answer = (sample_sentence(languages[(at + side) % 2], number) for side in (0, 1))
        wait_s = gaps_s[at % 2] - 0.2
        source += said + silence(wait_s + answer.duration_s + 0.6)
        heard += silence(said.duration_s + wait_s) + answer + silence(0.6)
    return source, heard
