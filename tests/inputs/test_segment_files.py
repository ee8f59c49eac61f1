"""Segments, references and reference audio, matched to talks."""

import math

import pytest

from live_monitor import InputError
from live_monitor.inputs import annotations
from live_monitor.inputs.entries import Annotations, Clip, Sentence
from live_monitor.settings import References

YAML = """\
- {duration: 2.5, offset: 0.25, speaker_id: s, wav: acl.268.wav}
- {duration: 1.0, offset: 0.0, speaker_id: t, wav: réunion 2.wav}
- {duration: 3.0, offset: 2.5, speaker_id: s, wav: acl.268.wav}
"""
TALKS = [("acl.268.wav", 5.0), ("réunion 2.wav", math.inf)]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("s.yaml", YAML),
        ("s.yaml", "\ufeff" + YAML.replace("\n", "\r\n\r\n")),
        ("s.yml", "Talks of the dev set\n\n" + YAML.replace("offset", "Offset").replace(".wav", ".WAV")),
        ("s.yaml", YAML.replace("2.5", "2,5").replace("0.25", "0,25").replace("é", "e\u0301")),
        ("s.yaml", YAML.replace("wav: ", "wav: /data/wav/").replace("{", "").replace("}", "").replace(", ", "\n  ")),
        ("segments.lst", "acl.268 0.25 2.75\nréunion 2 0 1\nacl.268\t2.5\t5.5\n"),
        ("segments.lst", "audio_id;start;end\n\nacl.268;0,25;2,75\nréunion 2;0;1\nacl.268;2,5;5,5"),
        ("s.csv", "Dev set;;\nWAV;Offset;Duration\nacl.268.wav;0,25;2,5\n;;\nréunion 2.wav;0;1\nacl.268.wav;2,5;3\n"),
        (
            "s.json",
            '[{"wav": "acl.268.mp3", "start": 0.25, "end": 2.75},\n {"wav": "réunion 2", "start": 0, "end": 1},\n'
            ' {"wav": "acl.268.mp3", "start": 2.5, "end": 5.5}]',
        ),
    ],
)
def test_segments_read_the_same_however_they_were_saved(saved, name, text):
    given = References(
        ref_file=saved("ref", "One.\nTwo.\nThree.\n"),
        source_text=saved("src", "Un.\r\n\r\nDeux.\r\nTrois."),
        segments=saved(name, text),
    )
    assert annotations.read(given, TALKS) == [
        Annotations(
            "One. Three.", "Un. Trois.", (Sentence(0.25, 2.75, "One.", "Un."), Sentence(2.5, 5.5, "Three.", "Trois."))
        ),
        Annotations("Two.", "Deux.", (Sentence(0, 1, "Two.", "Deux."),)),
    ]


def test_a_file_may_cover_more_talks_than_are_played_and_needs_no_references(saved):
    assert annotations.read(References(segments=saved("s.yaml", YAML)), TALKS[1:]) == [
        Annotations(sentences=(Sentence(0, 1),))
    ]


def test_one_talk_takes_a_file_of_one_talk_whatever_its_name(saved):
    given = References(segments=saved("s.yaml", "- {duration: 1, offset: 2, wav: other.wav}"))
    assert annotations.read(given, TALKS[:1])[0].sentences == (Sentence(2, 3),)
    with pytest.raises(InputError, match=r"s\.yaml has no segments for 2 of 2 talks: acl\.268\.wav, réunion 2\.wav"):
        annotations.read(given, TALKS)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("offset: 2.5", "offset: 2.2", r"line 3: .* starts at 2\.2 s, but the one on line 1 runs from 0\.25 to 2\.75"),
        ("duration: 3.0", "duration: 3.01", r"line 3: .* ends at 5\.51 s, but acl\.268\.wav is 5 s long"),
        ("duration: 1.0", "duration: 0", "line 2: this segment runs from 0 to 0 s"),
        ("duration: 1.0", "duration: -1", "line 2: duration is '-1'"),
        ("duration: 1.0", "duration: .nan", "line 2: duration is '.nan'"),
        ("duration: 1.0", "duration: 1,000.5", "line 2: duration is '1,000.5'"),
        ("duration: 1.0, ", "", "line 2: duration is missing"),
        ("offset: 0.0", "offset: 0, offset: 4", "line 2: this segment has offset twice"),
        (", wav: réunion 2.wav", "", "line 2: this segment names no audio"),
        ("2.wav}", "2.wav", "line 3: this is not valid YAML"),
        ("réunion 2", "other", "no segments for 1 of 2 talks: réunion 2.wav. Its 3 segments name acl.268.wav, other"),
        ("2.5, offset: 0.25, speaker_id: s, wav: ", "2.5, offset: 0.25, wav: b/", "line 3: both b/acl.268.wav and acl"),
        (YAML, "# nothing\n", "has no segments"),
    ],
)
def test_a_bad_segment_is_named_by_its_line(saved, old, new, message):
    with pytest.raises(InputError, match=message):
        annotations.read(References(segments=saved("s.yaml", YAML.replace(old, new))), TALKS)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a\nb\n", r"ref, line 2: it has 2 lines for 3 segments in .*s\.yaml"),
        ("a\nb\n\n", "ref, line 2: it has 2 lines for 3 segments"),
        ("a\nb\nc\nd\ne\n", "ref, line 4: it has 5 lines for 3 segments"),
        ("a\n\n\nb\n", r"it has 2 lines \(and 2 blank, first at line 2\) for 3 segments"),
    ],
)
def test_unequal_lengths_give_both_counts(saved, text, message):
    with pytest.raises(InputError, match=message):
        annotations.read(References(ref_file=saved("ref", text), segments=saved("s.yaml", YAML)), TALKS)


@pytest.mark.parametrize(
    ("text", "expected"),
    [("a\n\nc\n", ["a", None, "c"]), ("\na\n\nb\n\nc\n\n", ["a", "b", "c"]), ("a\u2028a\nb\nc", ["a a", "b", "c"])],
)
def test_blank_lines_never_shift_references(saved, text, expected):
    found = annotations.read(References(ref_file=saved("ref", text)), [(name, 1) for name in "xyz"])
    assert [one.reference for one in found] == expected


@pytest.mark.parametrize(
    "text", ["Un café. Deux thés.", "\ufeffUn café.\r\n\r\nDeux thés.\r\n", "  Un\u00a0cafe\u0301.\rDeux\tthés. "]
)
def test_a_single_talk_takes_all_lines(saved, text):
    [found] = annotations.read(References(ref_file=saved("ref", text)), TALKS[:1])
    assert found == Annotations("Un café.\nDeux thés." if "\r" in text else "Un café. Deux thés.")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_a_reference_in_another_encoding_is_refused(saved, encoding):
    text = "Un cafe" + "é" * (encoding != "utf-16-le")
    with pytest.raises(InputError, match="Save it as UTF-8"):
        annotations.read(References(ref_file=saved("ref", text.encode(encoding))), TALKS[:1])


def test_reference_audio_is_one_file_or_is_matched_by_name(tmp_path, saved, source_file):
    assert annotations.read(References(ref_audio=source_file), TALKS[:1])[0].reference_audio == Clip(source_file)
    with pytest.raises(InputError, match="1 file for 2 items"):
        annotations.read(References(ref_audio=source_file), TALKS)
    first = saved("acl.268.flac", "")
    with pytest.raises(InputError, match="no reference audio for 1 of 2 items: réunion 2"):
        annotations.read(References(ref_audio=tmp_path), TALKS)
    second = saved("Re\u0301union 2.wav", "")
    assert [one.reference_audio.path for one in annotations.read(References(ref_audio=tmp_path), TALKS)] == [
        first,
        second,
    ]
    saved("acl.268.mp3", "")
    with pytest.raises(InputError, match=r"both .* could be the reference audio of acl\.268\.wav"):
        annotations.read(References(ref_audio=tmp_path), TALKS)
