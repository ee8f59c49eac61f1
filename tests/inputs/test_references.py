"""References as people have them: subtitles, documents, lines beside a list, and notes of sounds."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from live_monitor import InputError, score
from live_monitor.inputs import annotations, discovery, testsets
from live_monitor.inputs import item as inputs
from live_monitor.inputs.entries import Annotations, Sentence
from live_monitor.inputs.files import Lines
from live_monitor.running.planning import plan
from live_monitor.settings import References
from testkit.talks import ENGLISH, EVERY_S, LONG_S, late, said_at, write_log
from tests.replay.test_recording_format import HEADER

SRT = """\
1
00:00:00,500 --> 00:00:02,000
{\\an8}<i>Salt & pepper,</i>
please.

2
00:00:02,250 --> 00:00:04,000 X1:10
[Music]
1984

3
00:00:05,000 --> 00:00:07,000
<font color="red">The end.</font>
"""
VTT = """\
WEBVTT - A talk
Kind: captions

STYLE
::cue { color: red }

opening words
00:00.500 --> 00:02.000 align:start
<v Ann>Salt &amp; <00:01.000><c>pepper,</c>
please.

NOTE checked
twice

00:02.250 --> 00:04.000
1984

empty
00:04.000 --> 00:05.000

closing words
00:00:05.000 --> 00:00:07.000
The&nbsp;end.
"""
TEXTS = ["Salt & pepper, please.", "1984", "The end."]
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=100)


def subtitles(texts, point=",", names=str):
    cues = [
        f"{names(at + 1)}\n00:{at * EVERY_S // 60:02}:{at * EVERY_S % 60:02}{point}000 --> "
        f"00:{at * EVERY_S // 60:02}:{at * EVERY_S % 60 + LONG_S:02}{point}000\n{text}\n\n"
        for at, text in enumerate(texts)
    ]
    return ("WEBVTT\n\n" if point == "." else "") + "".join(cues)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.srt", SRT),
        ("a.txt", "\ufeffMy talk\r\n\r\n" + SRT.replace("\n", " \r\n")),
        ("a.srt", SRT.replace("\n\n", "\n")),
        ("a.srt", SRT.replace("\n", "\n\n")),
        ("a.srt", SRT.replace("\n3\n", "\n3\n00:00:04,000 --> 00:00:05,000\n\n\ufeff4\n")),
        ("a.vtt", VTT),
        ("a.vtt.txt", "\n" + VTT.replace("align:start\n", "align:start\n \n")),
    ],
)
def test_subtitles_give_their_words_and_their_times(saved, name, text):
    path = saved(name, text)
    [whole] = annotations.read(References(ref_file=path, source_text=path), [("a.wav", 9)])
    assert whole.reference == whole.source_text == " ".join(TEXTS)
    [talk] = annotations.read(References(ref_file=path, segments=path), [("a.wav", 9)])
    assert talk.sentences == tuple(map(Sentence, [0.5, 2.25, 5], [2, 4, 7], TEXTS))
    assert testsets.is_text(path)
    assert [each.source_text for _, each in testsets.read_text(path, References(), "en", 0.4)] == TEXTS


@pytest.mark.parametrize("point", ",.")
def test_a_perfect_translation_scores_100_against_subtitles(tmp_path, saved, point):
    log = write_log(tmp_path, said_at(late(ENGLISH)), ENGLISH)["path"]
    assert score(log, ref_file=saved("talk.sub", subtitles(ENGLISH, point))).summary.text_bleu == pytest.approx(100)


def test_rolling_captions_are_read_once_and_a_repeated_word_twice(saved):
    rolling = [" \none two", "one two\n ", "one two\nthree", "three\n ", "three\nfour"]
    assert Lines.read(saved("a.vtt", subtitles(rolling, "."))).lines == ["one two", "three", "four"]
    assert Lines.read(saved("a.srt", subtitles(["No."] * 4))).lines == ["No."] * 4


@pytest.mark.parametrize(
    ("text", "line"),
    [
        (SRT.replace("02,250 -->", "02,250 ->"), 7),
        (SRT.replace("00,500 -->", "00,500 ->"), 2),
        (SRT.replace("00:00:02,250", "00:02,250"), 7),
        (SRT.replace("\n3\n", "\n"), 11),
        (VTT.replace("00:02.250", "00:02,250"), 15),
        (VTT.replace("\nplease.", "\n\nplease."), 8),
    ],
)
def test_a_subtitle_that_cannot_be_read_is_named_and_never_skipped(saved, text, line):
    with pytest.raises(InputError, match=f"line {line}: this subtitle cannot be read"):
        Lines.read(saved("a.srt", text))


def test_subtitles_that_are_not_the_segments_are_counted(saved):
    with pytest.raises(InputError, match=r"3 subtitles for 1 segment .* as --segments too"):
        annotations.read(References(ref_file=saved("a.srt", SRT), segments=saved("s.lst", "a 0 7")), [("a.wav", 9)])


_WORDS = st.lists(st.sampled_from(["1", "2", "NOTE", "é", "猫", "so,", "10:30", "no."]), min_size=1, max_size=3)


@seeded
@given(st.lists(st.lists(_WORDS.map(" ".join), min_size=1, max_size=2), min_size=1, max_size=6), st.booleans())
def test_any_words_come_back_from_subtitles(tmp_path_factory, cues, is_vtt):
    cues = [[*lines, f"end {at}"][at % 2 :] for at, lines in enumerate(cues)]
    path = tmp_path_factory.getbasetemp() / "any.sub"
    written = ["\n".join(lines) for lines in cues]
    path.write_text(subtitles(written, ".", "cue {}".format) if is_vtt else subtitles(written), encoding="utf-8")
    assert Lines.read(path).lines == [" ".join(lines) for lines in cues]


@seeded
@given(st.sampled_from([SRT, VTT]), st.data())
def test_subtitles_with_a_line_lost_are_refused_or_keep_their_other_words(tmp_path_factory, text, data):
    lines = text.split("\n")
    lost = lines.pop(data.draw(st.integers(0, len(lines) - 1)))
    (path := tmp_path_factory.getbasetemp() / "cut.sub").write_text("\n".join(lines), encoding="utf-8")
    try:
        found = Lines.read(path).joined()
    except InputError:
        return
    assert all(word in found or word in lost for word in ("pepper", "please", "1984", "end."))


@pytest.mark.parametrize(
    ("name", "start", "kind"),
    [
        ("a.rtf", b"{\\rtf1\\ansi Hello}", "an RTF document"),
        ("a.txt", b"{\\rtf1\\ansi Hello}", "an RTF document"),
        ("a.pdf", b"%PDF-1.7\n%\xe2\xe3", "a PDF document"),
        ("a.docx", b"PK\x03\x04\x14\0", "a Word document"),
        ("a.doc", b"\xd0\xcf\x11\xe0\xa1", "a Word document"),
        ("a.odt", b"PK\x03\x04\x14\0", "an office document"),
        ("a.xlsx", b"PK\x03\x04\x14\0", "a spreadsheet"),
        ("a.xml", b'\xef\xbb\xbf<?xml version="1.0"?><seg>Hello</seg>', "XML or HTML"),
        ("a.ttml", b'<?xml version="1.0"?>\n<tt xmlns="a"><p>Hello</p></tt>', "TTML or SAMI subtitles"),
        ("a.ass", b"[Script Info]\nTitle: Hello", "SubStation subtitles"),
        ("a.sbv", b"0:00:00.500,0:00:02.000\nHello", "SubViewer subtitles"),
    ],
)
def test_a_document_is_refused_by_name(saved, name, start, kind):
    path = saved(name, start)
    with pytest.raises(InputError, match=f"is {kind}.*Save it as"):
        annotations.read(References(ref_file=path), [("a.wav", 1)])
    with pytest.raises(InputError, match=f"is {kind}.*Save it as"):
        plan("ws://127.0.0.1", path, {"adapter": "json"})


def paired(saved, source, target, how):
    """The references of a list of audio or of a text, from the file beside it or from an option."""
    path = saved("source.txt", source if "text" in how else source.replace("x", "x.wav"))
    references = saved("other" if "option" in how else "target.txt", target)
    given = References(ref_file=references) if "option" in how else References()
    if "text" in how:
        return [each.reference for _, each in testsets.read_text(path, given, "en", 0.4)]
    return [entry.annotations.reference for entry in testsets.read(path, given, "en", None)]


WAYS = ["list", "list option", "text", "text option"]


@pytest.mark.parametrize("how", WAYS)
@pytest.mark.parametrize(
    ("target", "expected"),
    [
        ("A\n\nB\n\n", ["A", "B", None]),
        ("A\n\nB\n", ["A", "B", None]),
        ("A\n\n\nC\n", ["A", None, "C"]),
        ("A\n\n#N/A\nC\n", ["A", None, "C"]),
        ("A\nB\nC\n", ["A", "B", "C"]),
    ],
)
def test_files_that_share_a_blank_line_are_paired_by_line(saved, how, target, expected):
    assert paired(saved, "x\n\nx\nx\n", target, how) == expected


@pytest.mark.parametrize("how", WAYS)
@pytest.mark.parametrize(
    ("target", "message"), [("A\n\nB", "ends at line 3, and .* at line 4"), ("A\nB\n\nC", "line 2: this line has text")]
)
def test_lines_that_could_be_paired_in_two_ways_are_refused(saved, how, target, message):
    with pytest.raises(InputError, match=message):
        paired(saved, "x\n\nx\nx\n", target, how)


@pytest.mark.parametrize(
    ("name", "language"), [("news.en", "en"), ("news.FR", "fr"), ("dev.tok", "en"), ("news", "en")]
)
def test_a_text_source_may_have_any_name(saved, name, language):
    planned = plan("ws://127.0.0.1", saved(name, "Check the cable, audio, and screen.\nGood.\n"), {"adapter": "json"})
    assert [item.annotations.source_text for item in planned.items] == ["Check the cable, audio, and screen.", "Good."]
    assert planned.settings.source_lang == language


def test_audio_with_an_unknown_suffix_is_still_audio(saved, source_file):
    assert not testsets.is_text(saved("talk.dat", source_file.read_bytes()))


def sentences_of(saved, reference, source_text):
    given = References(
        ref_file=saved("ref", f"One.\n{reference}\nThree."),
        source_text=saved("src", f"Un.\n{source_text}\nTrois."),
        segments=saved("s.lst", "a 0 1\na 1 2\na 2 3"),
    )
    return annotations.read(given, [("a.wav", 3)])[0]


@pytest.mark.parametrize(
    "note",
    [
        *["(Applause)", "[Music]", "♪", "♪ ♫", "(Laughter) (Applause)", "- [door closes in the far distance]"],
        *["(Applaus.)", "(Аплодисменты)", "（掌声）", "【音楽】", "(تصفيق)", "(Vỗ tay)", "*rires*", "♪ [Musik] ♪"],
    ],
)
def test_a_segment_that_only_notes_a_sound_is_no_speech(saved, note):
    for talk in (sentences_of(saved, note, note), sentences_of(saved, note, ""), sentences_of(saved, "NaN", note)):
        assert (talk.reference, talk.source_text, len(talk.sentences)) == ("One. Three.", "Un. Trois.", 2)
    assert sentences_of(saved, note, "Merci.").sentences[1] == Sentence(1, 2, None, "Merci.")


@pytest.mark.parametrize(
    "text",
    [
        "Applause",
        "(I think so.)",
        "(we will come back to this)",
        "(2019)",
        "♪ Let it be ♪",
        "**Yes**",
        "（我想是的。）",
    ],
)
def test_words_in_brackets_or_sung_are_speech(saved, text):
    assert sentences_of(saved, text, text).sentences[1] == Sentence(1, 2, text, text)


def test_applause_that_a_recording_holds_is_no_speech(tmp_path):
    sentences = (Sentence(0, 1, "One.", "Un."), Sentence(1, 2, "(Applause)", "(Applaudissements)"))
    header = inputs.annotated(HEADER, Annotations("One. (Applause)", "Un. (Applaudissements)", sentences))
    assert inputs.annotations_of(tmp_path, header) == Annotations("One.", "Un.", sentences[:1])


def test_a_system_is_not_blamed_for_leaving_out_applause(tmp_path):
    said = said_at(late([*ENGLISH[:2], None, *ENGLISH[3:]]))
    summary = score(**write_log(tmp_path, said, [*ENGLISH[:2], "(Applause)", *ENGLISH[3:]])).summary
    assert (summary.coverage, summary.text_bleu) == pytest.approx((1, 100))


def test_segments_given_again_keep_the_references_around_applause(saved):
    recorded = inputs.Input("a", "a", "a.wav", 3, sentences_of(saved, "(Applause)", "(Applause)"))
    [again] = annotations.read(References(segments=saved("s.lst", "a 0 1\na 1 2\na 2 3")), [("a.wav", 3)])
    assert [each.reference for each in discovery._layered(recorded, again).sentences] == ["One.", "Three."]
