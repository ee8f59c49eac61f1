"""Test sets as they are downloaded, and manifests as people save them."""

import json
import shutil
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from live_monitor import InputError
from live_monitor.inputs import matching, media, names, testsets
from live_monitor.inputs.entries import Annotations, Clip, Entry, Sentence
from live_monitor.settings import References
from testkit.speech import silence


@pytest.fixture
def make(tmp_path):
    """Writes files under one folder. None is four seconds of audio."""

    def write(contents):
        for name, text in contents.items():
            (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            silence(4).save(path) if text is None else path.write_bytes(text.encode())
        return tmp_path

    return write


def read(source, lang="en", source_lang=None, **given):
    entries = testsets.read(source, References(**given), lang, source_lang)
    testsets.check_audio(entries)
    return entries


def texts(entries):
    return [(e.id, e.annotations.reference, e.annotations.source_text, e.annotations.source_lang) for e in entries]


def jsonl(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def test_a_file_and_a_folder_of_media(make):
    root = make(
        {"10.wav": None, "2.WAV": None, "2.flac": None, "._2.wav": "", "ref.txt": "a\nb\nc", "t.csv": "x,y\n1,2"}
    )
    assert read(root / "10.wav", ref="Hi") == [Entry("10", "10.wav", Clip(root / "10.wav"), Annotations("Hi"))]
    found = read(root, ref_file=root / "ref.txt")
    assert [(e.id, e.name, e.annotations.reference) for e in found] == [
        ("2", "2.flac", "a"),
        ("2-2", "2.WAV", "b"),
        ("10", "10.wav", "c"),
    ]


CSV = 'id,audio,reference,source_lang\n1,clips/a.wav,"He said ""no"", twice; loudly",fr\n007,clips/é b.wav,Yes,pt-BR\n'
TSV = "id\taudio\treference\tsource_lang\n"
TSV += '1\tclips/a.wav\tHe said "no", twice; loudly\tfr\n007\tclips/é b.wav\tYes\tpt-BR\n'


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("m.csv", CSV),
        ("m.csv", "\ufeffMy audio set,,,\r\n,,,\r\n" + CSV.replace("\n", ",\r\n,,,\r\n")),
        ("m.CSV", "sep=;\n" + CSV.replace(",", ";").replace("; twice", ", twice")),
        (
            "m.csv",
            CSV.replace("id,audio,reference,source_lang", " ID, Audio ,REFERENCE,Source Lang").replace("fr", "FR"),
        ),
        ("m.csv", CSV.replace("clips/", "Clips\\").replace("é", "e\u0301").replace("twice; ", "twice;\n")),
        ("m.tsv", TSV),
        ("m.txt", TSV.replace('He said "no", twice; loudly', '"He said ""no"", twice; loudly"')),
        (
            "m.jsonl",
            jsonl({"ID": 1, "audio": "clips/a.wav", "reference": 'He said "no", twice; loudly', "source_lang": "fr"})
            + "\r\n"
            + jsonl(
                {"id": "007", "audio": "clips/é b.wav", "reference": "Yes", "source_lang": "pt_br", "transcript": None}
            ),
        ),
    ],
)
def test_a_manifest_reads_the_same_however_it_was_saved(make, name, text):
    root = make({name: text, "clips/a.wav": None, "clips/é b.wav": None})
    assert read(root / name) == [
        Entry("1", "a.wav", Clip(root / "clips/a.wav"), Annotations('He said "no", twice; loudly', source_lang="fr")),
        Entry("007", "é b.wav", Clip(root / "clips/é b.wav"), Annotations("Yes", source_lang="pt-BR")),
    ]


@pytest.mark.parametrize("cells", [['"Open', "plain", 'shut"'], ['"Whole."', "one, two", "x"]])
def test_quotes_in_a_tsv_are_part_of_the_sentence(make, cells):
    root = make({"a.wav": None, "m.tsv": "audio\treference\n" + "".join(f"a.wav\t{cell}\n" for cell in cells)})
    assert [(e.id, e.annotations.reference) for e in read(root)] == list(zip(["a", "a-2", "a-3"], cells, strict=True))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("m.csv", "audio,reference\na.wav,x\na.wav,one, two\n", "m.csv, line 3: 3 cells for 2 columns"),
        ("m.csv", 'audio,reference\na.wav,"open\na.wav,x\na.wav,shut"\n', "m.csv, line 2: a quote does not close"),
        ("m.csv", "audio,reference,Reference\na.wav,x,y\n", "line 1: there are two columns `reference`"),
        ("m.csv", "audio,reference\n\n,x\n", "line 3: this row has no `audio`"),
        ("m.csv", "audio,source_lang\na.wav,French\n", "line 2: unknown language 'French'"),
        ("m.csv", "clip,reference\na.wav,x\n", "no header with the column `audio`"),
        ("m.csv", "audio,reference\n", "lists no audio"),
        ("m.jsonl", '{"audio": "a.wav"}\n{"audio": "a.w', "line 2: this is not valid JSON"),
        ("m.jsonl", '{"audio": "a.wav", "reference": ["x", "y"]}', "line 1: `reference` is not text"),
        ("m.jsonl", '{"audio": "a\\u0000.wav"}', "line 1: .* is not a path"),
        ("m.jsonl", '{"audio": "a.wav", "offset": 1, "duration": 3.6}', "line 1: .* ends at 4.6 s, but a.wav is 4 s"),
        ("m.jsonl", '{"audio": "a.wav", "offset": 4}', "line 1: this item starts at 4 s"),
        ("m.tsv", "id\taudio\tn_frames\nx\tfbank.zip:10:20\t5\n", "line 2: .* is features or part of an archive"),
        ("m.tsv", "audio\ttgt_text\ttgt_lang\na.wav\tJa\tde\n", "translations into de, but --lang is en"),
        ("m.yaml", "- {duration: 1, offset: 0, wav: a.wav}\n- {duration: 4, offset: 1, wav: a.wav}", "line 2: .* 5 s"),
        ("m.tsv", "path\ttranslation\tsplit\na.wav\tx\ttest\na.wav\ty\ttset", "line 3: unknown split 'tset'"),
        ("m.parquet", "not Parquet", "it is not a whole Parquet file"),
    ],
)
def test_what_is_ambiguous_is_named_by_file_and_line(make, name, text, message):
    with pytest.raises(InputError, match=message):
        read(make({name: text, "a.wav": None}) / name)


def test_all_unusable_audio_is_listed_at_once(make):
    rows = [{"audio": f"gone{n}.wav"} for n in range(60)]
    rows += [{"audio": "a.wav", "reference_audio": "bad.wav", "second_reference_audio": "x/lost.wav"}]
    with pytest.raises(InputError, match="62 of 63 audio files") as caught:
        read(make({"m.jsonl": jsonl(*rows), "a.wav": None, "bad.wav": "not audio at all"}))
    for part in [*(f"gone{n}.wav" for n in range(60)), "lost.wav", "bad.wav cannot be decoded"]:
        assert part in str(caught.value)


def test_options_win_over_the_sets_own_annotations(make):
    root = make(
        {"m.csv": "audio,reference,transcript\na.wav,x,u\nb.wav,y,v", "a.wav": None, "b.wav": None, "r": "1\n2"}
    )
    assert texts(read(root, ref_file=root / "r")) == [("a", "1", "u", None), ("b", "2", "v", None)]


def test_segments_cannot_be_given_to_two_files_of_one_name(make):
    root = make({"m.csv": "audio\nx/a.wav\ny/a.wav", "s.lst": "a 0 1"})
    with pytest.raises(InputError, match=r"different items named a\.wav"):
        read(root / "m.csv", segments=root / "s.lst")


def test_simuleval_paths_start_at_the_working_directory(make, monkeypatch):
    lists = {"sets/dev/source.txt": "wav/a.wav\n\nwav/b.wav\n", "sets/dev/target.txt": "One\nTwo\n"}
    root = make(lists | {"work/wav/a.wav": None, "sets/wav/a.wav": None, "sets/wav/b.wav": None})
    monkeypatch.chdir(root / "work")
    found = read(root / "sets")
    assert [(e.audio.path, e.annotations.reference) for e in found] == [
        (Path("wav/a.wav"), "One"),
        (root / "sets/wav/b.wav", "Two"),
    ]


ROWS = "- {duration: 1.5, offset: 0.5, wav: t.1.wav}\n- {duration: 2, offset: 2, wav: t.1.wav}\n"
ENGLISH, GERMAN = "One.\nTwo.\n", "Eins.\nZwei.\n"
MUST_C = {
    f"en-{lang}/data/{split}/{name}": text
    for lang in ("de", "fr")
    for split in ("dev", "tst-COMMON")
    for name, text in {
        f"txt/{split}.yaml": ROWS,
        f"txt/{split}.en": ENGLISH,
        f"txt/{split}.{lang}": GERMAN if (lang, split) == ("de", "tst-COMMON") else "wrong\nwrong",
        "wav/t.1.wav": None,
    }.items()
}
ACL = {
    "acl_6060/eval/text/txt/ACL.6060.eval.en-xx.en.txt": ENGLISH,
    "acl_6060/eval/text/txt/ACL.6060.eval.en-xx.de.txt": GERMAN,
    "acl_6060/eval/text/txt/ACL.6060.eval.en-xx.zh.txt": "一\n二\n",
    "acl_6060/eval/full_wavs/t.1.wav": None,
}
EUROPARL = {
    "en/de/test/segments.lst": "t.1 0.5 2.0\nt.1 2.0 4.0\n",
    "en/de/test/segments.en": ENGLISH,
    "en/de/test/segments.de": GERMAN,
    "en/de/test/speeches.de": "Eins. Zwei.\n",
    "en/de/dev/segments.lst": "x 0 1",
    "en/fr/test/segments.lst": "x 0 1",
    "de/en/test/segments.lst": "x 0 1",
    "en/audios/t.1.m4a": None,
}


@pytest.mark.parametrize(
    ("contents", "main"),
    [
        (MUST_C, "en-de/data/tst-COMMON/txt/tst-COMMON.yaml"),
        (ACL | {"acl_6060/eval.yaml": ROWS}, "acl_6060/eval.yaml"),
        (ACL | {"acl_6060/eval/gold.yaml": ROWS}, "acl_6060/eval/gold.yaml"),
        (EUROPARL, "en/de/test/segments.lst"),
        ({"s.yaml": ROWS, "source.en": ENGLISH, "references.de": GERMAN, "t.1.wav": None}, "s.yaml"),
    ],
)
def test_talks_come_with_their_sentences(make, monkeypatch, contents, main):
    root = make(contents)
    monkeypatch.chdir((root / main).parent)
    for source in (root, root / main, Path(Path(main).name)):
        (talk,) = found = read(source, "de")
        assert texts(found) == [("t.1", "Eins. Zwei.", "One. Two.", "en")]
        assert talk.annotations.sentences == (Sentence(0.5, 2, "Eins.", "One."), Sentence(2, 4, "Zwei.", "Two."))


def test_a_transcript_is_never_taken_for_the_reference(make):
    with pytest.raises(InputError, match="translations into de, but --lang is en"):
        read(make(MUST_C) / "en-de")


def test_several_sets_in_a_folder_are_listed(make):
    with pytest.raises(InputError, match=r"holds 2 test sets: a\.csv, b\.csv"):
        read(make({"a.csv": "audio\nx.wav", "b.csv": "audio\nx.wav"}))


def test_acl_as_published_is_sentences_or_with_segments_talks(make):
    gold = {f"acl_6060/eval/segmented_wavs/gold/sent_{n}.wav": None for n in (9, 10)}
    root = make(ACL | gold | {"s.yaml": ROWS})
    assert texts(read(root / "acl_6060", "de")) == [
        ("sent_9", "Eins.", "One.", "en"),
        ("sent_10", "Zwei.", "Two.", "en"),
    ]
    (talk,) = read(root / "acl_6060", "zh", segments=root / "s.yaml")
    assert [sentence.reference for sentence in talk.annotations.sentences] == ["一", "二"]


def test_parquet_rows_hold_their_audio(tmp_path, source, source_file):
    audio = [source_file.read_bytes(), silence(1).save(tmp_path / "s.wav").read_bytes()]
    rows = [
        {
            "id": "ab",
            "tts": tts,
            "source_language": lang,
            "target_language": "en",
            "source_text": lang,
            "target_text": "Hi",
        }
        | {"source_audio": {"bytes": audio[lang == "fr"], "path": f"ab_{lang}.wav"}}
        for tts in ("x", "y", "z")
        for lang in ("fr", "de")
    ]
    (data := tmp_path / "set/data").mkdir(parents=True)
    for name, part in (("test-0-of-2", rows[:5]), ("test-1-of-2", rows[5:]), ("valid-0-of-1", rows[:1])):
        pq.write_table(pa.Table.from_pylist(part), data / f"{name}.parquet", row_group_size=2)
    assert testsets.check_audio(read(data.parent)) == pytest.approx([1, source.duration_s] * 3)
    german = read(data.parent, source_lang="de")
    assert texts(german) == [(f"ab-de-{tts}", "Hi", "de", "de") for tts in "xyz"]
    assert {(entry.name, media.decode_clip(entry.audio, 16_000)) for entry in german} == {("ab_de.wav", source.pcm)}


def test_fleurs_joins_translations_on_the_id(make):
    def table(*rows):
        return "".join(f"{n}\t{name}.wav\t{text}\tnorm\tn o r m |\t64000\tMALE\n" for n, name, text in rows)

    root = make(
        {
            "data/cmn_hans_cn/test.tsv": table((5, 11, '"甲'), (6, 12, "乙"), (5, 13, '"甲'), (7, 14, '丙"')),
            "data/cmn_hans_cn/dev.tsv": table((1, 1, "x")),
            "data/en_us/test.tsv": table((6, 21, '"Say ""B""."'), (5, 22, '"A'), (5, 23, '"A')),
        }
        | {f"data/cmn_hans_cn/audio/test/{name}.wav": None for name in range(11, 15)}
    )
    expected = [
        ("11", '"A', '"甲', "zh"),
        ("12", 'Say "B".', "乙", "zh"),
        ("13", '"A', '"甲', "zh"),
        ("14", None, '丙"', "zh"),
    ]
    assert texts(read(root)) == texts(read(root / "data/cmn_hans_cn/test.tsv")) == expected
    with pytest.raises(InputError, match=r"has no test\.tsv for de"):
        read(root, "de", "zh")
    with pytest.raises(InputError, match=r"en_us/test\.tsv, line 1: the id is 'n/a'"):
        read(make({"data/en_us/test.tsv": table(("n/a", 21, "B"), (5, 22, "A"))}))


def test_covost_gives_its_test_split(make):
    table = "path\ttranslation\tsplit\nx.mp3\tNo\ttrain\na.mp3\tYes\tTest\n"
    root = make({"covost_v2.fr_en.tsv": table, "test.tsv": "path\tsentence\na.mp3\tOui", "clips/a.mp3": None})
    assert texts(read(root)) == [("a", "Yes", None, "fr")]
    with pytest.raises(InputError, match="translations into en, but --lang is de"):
        read(root, "de")


def test_fairseq_and_nemo_name_parts_of_files(make):
    nemo = jsonl(
        {"audio_filepath": "a.wav", "duration": 1.5, "text": "One"},
        {"audio_filepath": "a.wav", "offset": 2, "duration": 2.2, "text": "Deux", "answer": "Two"},
        {"audio_filepath": "b.wav", "duration": 3.9, "text": "Trois", "lang": "fr"},
    )
    fairseq = "id\taudio\tn_frames\ttgt_text\tspeaker\nx\ta.wav:8000:16000\t16000\tOne\ts\ny\tb.wav\t64000\tTwo\ts\n"
    root = make({"n.json": nemo, "f.tsv": fairseq, "a.wav": None, "b.wav": None})
    assert texts(read(root / "n.json")) == [
        ("a", "One", None, None),
        ("a-2", "Two", "Deux", None),
        ("b", None, "Trois", None),
    ]
    assert testsets.check_audio(read(root / "n.json")) == [1.5, 2, 4]
    assert [entry.audio for entry in read(root / "f.tsv")] == [Clip(root / "a.wav", 0.5, 1.5), Clip(root / "b.wav")]


@pytest.mark.parametrize(("lang", "source", "partner"), [("en", "ES", "EN"), ("es", "EN", "ES")])
def test_dral_runs_in_either_direction(make, lang, source, partner):
    table = "id,lang_code,trans_id\nES_001_2,ES,EN_001_2\nEN_001_2,EN,ES_001_2\n"
    root = make({"fragments-short.csv": table} | {f"fragments-short/{code}_001_2.wav": None for code in ("EN", "ES")})
    audio, rendition = (Clip(root / f"fragments-short/{code}_001_2.wav") for code in (source, partner))
    expected = Entry(
        f"{source}_001_2", audio.path.name, audio, Annotations(source_lang=source.lower(), reference_audio=rendition)
    )
    assert read(root, lang) == read(root / "fragments-short", lang) == [expected]


def test_published_samples_read_as_they_stand(third_party_data):
    fleurs = read(third_party_data / "fleurs")
    assert [entry.annotations.source_lang for entry in fleurs] == ["fr"] * 10 + ["es"] * 10 + ["de"] * 10
    assert all(entry.annotations.reference and entry.annotations.source_text for entry in fleurs)
    dral = testsets.read(third_party_data / "dral", References(), "es", None)
    assert len(dral) == 120 and dral[0].annotations.reference_audio.path.name == "ES_001_2.wav"


def test_ids_and_folder_names_never_collide():
    assert names.unique_ids(["a", "a", "a-2", "a"]) == ["a", "a-3", "a-2", "a-4"]
    ids = [
        "a/b",
        "a_b",
        "A_B",
        "a.b",
        "..",
        "../x",
        "/etc",
        "",
        "é",
        "e\u0301",
        "NUL",
        "-rf",
        "長" * 300,
        "長" * 301,
        "a_b",
    ]
    found = names.folder_names(ids)
    assert found[1] == "a_b" and found[:4] == names.folder_names(ids[:4])
    assert len({names.folded(name) for name in found}) == len(ids)
    assert all(0 < len(name.encode()) < 100 and not set(name) & set("./\\") and name != "NUL" for name in found)


def test_translations_are_matched_by_name_stem_or_id(make):
    root = make(
        {
            "m.csv": "id,audio\nx/1,a.mp3\nx/2,b.1.mp3\nx/3,c.mp3\n",
            "out/A.wav": "",
            "out/b.1.mp3.txt": "",
            "no/z.wav": "",
        }
    )
    entries = testsets.read(root / "m.csv", References(), "en", None)
    assert matching.match_translations(root / "out", entries) == [
        root / "out/A.wav",
        root / "out/b.1.mp3.txt",
        None,
    ]
    with pytest.raises(InputError, match="none of the 1 translation"):
        matching.match_translations(root / "no", entries)
    by_id = shutil.copy(root / "no/z.wav", root / f"no/{names.folder_names(['x/3'])[0]}.wav")
    assert matching.match_translations(root / "no", entries) == [None, None, by_id]
    with pytest.raises(InputError, match=r"both .* could be the translation of x/1"):
        matching.match_translations(make({"out/A.txt": ""}) / "out", entries)


def test_a_translation_is_never_given_to_two_items_or_taken_from_the_sources(make):
    root = make({"m.csv": "audio\nx/a.wav\ny/a.wav\n", "out/a.wav": "", "x/a.wav": None})
    entries = testsets.read(root / "m.csv", References(), "en", None)
    with pytest.raises(InputError, match=r"translation of 2 items. Name the files after their ids: a, a-2"):
        matching.match_translations(root / "out", entries)
    assert [path.name for path in matching.match_translations(make({"out/a-2.wav": ""}) / "out", entries)] == [
        "a.wav",
        "a-2.wav",
    ]
    with pytest.raises(InputError, match="none of the 0 translations"):
        matching.match_translations(root / "x", entries)


@pytest.mark.parametrize(
    ("columns", "cells", "part"),
    [
        ("start,end", "1,2.5", (1, 2.5)),
        ("Start Time,duration", "1,2", (1, 3)),
        ("end_s", "2", (0, 2)),
        ("start,end", "61,65", (0, None)),  # the clip's place in the talk that it was cut from
    ],
)
def test_a_manifest_s_start_and_end_choose_the_part_that_plays(make, columns, cells, part):
    [entry] = read(make({"a.wav": None, "set.csv": f"audio,{columns}\na.wav,{cells}\n"}) / "set.csv")
    assert (entry.audio.start_s, entry.audio.end_s) == part


def test_an_end_before_its_start_is_refused(make):
    with pytest.raises(InputError, match="line 2: this item ends at 1 s"):
        read(make({"a.wav": None, "set.csv": "audio,start,end\na.wav,2,1\n"}) / "set.csv")
