import random
from pathlib import Path

import pytest

from live_monitor.cli import settings_file
from live_monitor.errors import InputError
from live_monitor.inputs.places import Heard, Place, outputs_of, place_of
from live_monitor.settings import MEASURING, HeardSettings, layered


def outputs(heard, offset_s=None):
    return outputs_of(layered(HeardSettings, {"heard": heard, "offset_s": offset_s}))


@pytest.mark.parametrize(
    ("written", "lang", "place"),
    [
        ("a.wav", None, Place("a.wav")),
        ("pt-BR=a.mkv#track=2", "pt-BR", Place("a.mkv", 2)),
        ("a.mkv#track=2#channel=1", None, Place("a.mkv", 2, 1)),
        ("a.mkv#channel=3&track=2", None, Place("a.mkv", 2, 3)),
        ("take #2.wav", None, Place("take #2.wav")),
        ("de=https://host/a?x=1&track=2", "de", Place("https://host/a?x=1&track=2")),
        ("https://host/a?de=1#channel=2", None, Place("https://host/a?de=1", None, 2)),
        ("lang=de/a.wav", None, Place("lang=de/a.wav")),
    ],
)
def test_an_input_is_taken_apart(written, lang, place):
    assert outputs([written]) == [Heard(place, lang)]


def test_a_file_whose_name_looks_like_a_language_and_a_part_is_kept_whole(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("de=a#track=2").touch()
    assert outputs(["de=a#track=2", "de=a#track=2#channel=1", "fr=de=a#track=2"]) == [
        Heard(Place("de=a#track=2")),
        Heard(Place("de=a#track=2", None, 1)),
        Heard(Place("de=a#track=2"), "fr"),
    ]


def test_python_gives_one_input_a_list_or_a_dictionary():
    assert outputs("de=a.wav") == outputs({"de": Path("a.wav")}) == [Heard(Place("a.wav"), "de")]
    assert outputs(Path("de=a.wav")) == outputs([Path("de=a.wav")]) == [Heard(Place("de=a.wav"))]


def test_an_offset_is_for_all_or_for_each():
    assert [each.offset_s for each in outputs(["a", "b"], 2)] == [2, 2]
    assert [each.offset_s for each in outputs(["a", "b"], [2, -1])] == [2, -1]
    with pytest.raises(InputError, match="once for each"):
        outputs(["a", "b", "c"], [2, -1])


@pytest.mark.parametrize(
    ("written", "message"),
    [("a#track=0", "from 1"), ("a#channel=left", "from 1"), ("a#track=1#track=2", "twice"), ("de=", "no input"),
     ("qq=a.wav", "unknown language"), ("german=.", "Give its code")],
)  # fmt: skip
def test_a_mistake_is_named(written, message):
    with pytest.raises(InputError, match=message):
        outputs([written])


def test_any_name_comes_back_with_its_parts():
    rng = random.Random(0)
    for _ in range(500):
        name = "x" + "".join(rng.choices("ab#=&,. é/", k=rng.randrange(12)))
        track, channel = rng.randint(1, 99), rng.randint(1, 99)
        assert place_of(f"{name}#track={track}#channel={channel}") == Place(name, track, channel)


def test_a_settings_file_names_files_beside_itself(tmp_path):
    (tmp_path / "a.toml").write_text('heard = ["de=a.mkv#track=2", "fr=rtmp://host/a//b", "mic:2"]\noffset-s = 1.5')
    found = settings_file.read(tmp_path / "a.toml", MEASURING)
    assert [each.place for each in outputs(found["heard"], found["offset_s"])] == [
        Place(str(tmp_path / "a.mkv"), 2),
        Place("rtmp://host/a//b"),
        Place("mic:2"),
    ]
