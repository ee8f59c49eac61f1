"""No column of a manifest, and no manifest in a folder, is misread or passed over in silence."""

import pytest

from live_monitor import InputError
from live_monitor.inputs import annotations, testsets
from live_monitor.inputs.entries import Sentence
from live_monitor.settings import References


@pytest.fixture
def read(tmp_path):
    """Reads the folder that has two audio files and this one."""

    def reading(name, text, lang="en", source_lang=None, **given):
        for each in ("a.wav", "b.wav"):
            (tmp_path / each).touch()
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return testsets.read(tmp_path, References(**given), lang, source_lang)

    return reading


def references(entries):
    return [(entry.id, entry.annotations.reference) for entry in entries]


@pytest.mark.parametrize(
    ("header", "times"),
    [
        ("Audio,Start (s),End (s),Reference translation", "1,2.5"),
        ("Filename,Start time [sec],Duration (seconds),Ref", "1,1.5"),
        ("audio,begin_ms,Stop (ms),Reference (EN)", "1000,2500"),
        ("audio,Offset (s),Duration (s),Translation*", "1,1.5"),
    ],
)
def test_columns_are_read_as_people_name_them(read, caplog, header, times):
    [entry] = read("m.csv", f"{header}\na.wav,{times},Yes\n")
    assert (entry.audio.start_s, entry.audio.end_s, entry.annotations.reference) == (1, 2.5, "Yes")
    assert not caplog.messages


@pytest.mark.parametrize("name", ["s.csv", "s.txt"])
def test_so_are_those_of_segments(tmp_path, name):
    (path := tmp_path / name).write_text("Talk, start, v2\nStart (ms)\tEnd (s)\tFile name\n500\t2\ta.wav\n")
    assert annotations.read(References(segments=path), [("a.wav", 9)])[0].sentences == (Sentence(0.5, 2),)


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("audio,German,speaker\na.wav,Ja,x", "not read: german, speaker. If one holds them, name it `reference`"),
        ("audio,reference,Start (min)\na.wav,Yes,1", "start_min is not read"),
        ("audio,reference,start,end_frame\na.wav,Yes,1,50", "end_frame is not read"),
    ],
)
def test_a_column_that_may_be_needed_and_is_not_read_is_named(read, caplog, text, named):
    read("m.csv", text)
    [message] = caplog.messages
    assert named in message


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("m.csv", "audio,text,reference\na.wav,Oui,Yes\nb.wav,Non,\n"),
        ("m.csv", "audio,text,reference\na.wav,Oui,Yes\nb.wav,Non\n"),
        *(
            ("m.jsonl", '{"audio": "a.wav", "text": "Oui", "reference": "Yes"}\n{"audio": "b.wav", "text": "Non"' + end)
            for end in ("}", ', "reference": null}', ', "reference": NaN}')
        ),
        *(
            ("m.csv", f"audio,text,reference\na.wav,Oui,Yes\nb.wav,Non,{mark}\n")
            for mark in (
                "#N/A",
                "NaN",
                "nan",
                "NA",
                "#REF!",
                "#NAME?",
                "#NV",
                "#Н/Д",
                "#¡VALOR!",
                "NULL",
                "-",
                "[Music]",
            )
        ),
    ],
)
def test_a_missing_reference_is_none_and_never_the_source_s_text(read, name, text):
    found = [(entry.annotations.reference, entry.annotations.source_text) for entry in read(name, text)]
    assert found == [("Yes", "Oui"), (None, "Non")]


def test_words_and_names_that_look_like_missing_values_stay(read):
    assert references(read("m.csv", "id,audio,reference\nNA,a.wav,None\nb,b.wav,null")) == [
        ("NA", "None"),
        ("b", "null"),
    ]


def test_a_failed_formula_as_a_time_plays_no_other_part(read):
    with pytest.raises(InputError, match="line 2: start_s is '#REF!'"):
        read("m.csv", "audio,Start (s),End (s)\na.wav,#REF!,2")
    assert read("m.csv", "audio,start,end\na.wav,NaN,NaN")[0].audio.end_s is None


@pytest.mark.parametrize(
    "text",
    [
        "audio,lang,reference\na.wav,de,Ja\na.wav,en-GB,Yes\nb.wav,ceb,Oo\n",
        "audio,Language,reference\na.wav,de,Ja\na.wav,en,Yes\n",
        "audio,reference_de,reference_en\na.wav,Ja,Yes\n",
    ],
)
def test_only_references_in_the_language_asked_for_are_used(read, text):
    assert references(read("m.csv", text)) == [("a", "Yes")]
    assert references(read("m.csv", text, "de")) == [("a", "Ja")]
    with pytest.raises(InputError, match=r"translations into .*de, en, but --lang is fr"):
        read("m.csv", text, "fr")


def test_a_lang_that_is_the_source_s_must_be_said_to_be(read):
    text = "audio,lang,reference\na.wav,fr,Yes\n"
    with pytest.raises(InputError, match="If `lang` is the language of the speech, rename it `source_lang`"):
        read("m.csv", text)
    assert references(read("m.csv", text, source_lang="fr")) == [("a", "Yes")]
    with pytest.raises(InputError, match="line 2: unknown language 'German'"):
        read("m.csv", text.replace("fr", "German"))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("Book1.txt", "audio\treference\r\na.wav\tYes\r\n"),
        ("m.csv", "My set, audio, v2\naudio,reference\na.wav,Yes\n"),
        ("m.tsv", "My set, audio, v2\n\nfile\nid\taudio\treference\na\ta.wav\tYes\n"),
        ("m.csv", "My set; audio\n" + ",\n" * 30 + "audio,reference\na.wav,Yes\naudio,reference\n"),
        ("m.jsonl", '{"file_name": "a.wav", "Reference translation": "Yes"}'),
    ],
)
def test_a_folder_s_manifest_is_found(read, name, text):
    assert references(read(name, text)) == [("a", "Yes")]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("set.xlsx", b"PK\x03\x04", r"set\.xlsx is a spreadsheet.* Save it as CSV UTF-8"),
        ("set.ods", b"PK\x03\x04", r"set\.ods is a spreadsheet"),
        ("set.txt", "audio\treference\na.wav\tYes".encode("utf-16"), r"set\.txt.* Save it as UTF-8"),
        ("set.txt", "a.wav\tYes\nb.wav\tNo", "no header with the column `audio`"),
        ("set.csv", "clip,reference\na.wav,Yes", "no header with the column `audio`"),
        ("set.csv", "", r"set\.csv is empty"),
        ("set.json", '[\n {"audio": "a.wav", "reference": "Yes"}]', "is one JSON list"),
        ("set.jsonl", '# mine\n{"audio": "a.wav", "reference": "Yes"}', "line 1: this is not valid JSON"),
    ],
)
def test_one_that_cannot_be_read_is_refused(read, name, text, message):
    with pytest.raises(InputError, match=message):
        read(name, text)


def test_other_files_in_a_folder_are_left_alone(read, tmp_path):
    read("README.txt", "Recorded in May, with no video.\nListen to a.wav first, then the rest.\n")
    read("a.json", '{"file": "a.wav", "rate": 16000}')
    assert references(read("~$set.xlsx", "lock")) == [("a", None), ("b", None)]
    (tmp_path / "refs").write_text("Yes\nNo")
    assert references(read("costs.xlsx", b"PK\x03\x04", ref_file=tmp_path / "refs")) == [("a", "Yes"), ("b", "No")]


def test_a_first_row_of_fleurs_with_a_line_break_is_no_title(read):
    rows = '5\ta.wav\t"Un\ndeux"\tun\tu |\t1\tMALE\n6\tb.wav\tTrois\ttrois\tt |\t1\tMALE\n'
    with pytest.raises(InputError, match="1 reference for 2 items"):
        read("test.tsv", rows, ref="x")
