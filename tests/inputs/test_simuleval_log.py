"""SimulEval's logs."""

import json
import unicodedata

import pytest

import live_monitor
from live_monitor import InputError
from live_monitor.inputs import annotations, simuleval_log
from live_monitor.settings import References
from testkit.speech import silence

TEXT = {
    "index": 0,
    "prediction": "Guten Tag .",
    "delays": [500, 1000.0, 1000.0],
    "elapsed": [700, 1300, 1300],
    "reference": "Guten Tag.\n",
    "source": ["/gone/talk.1.wav", "samplerate: 16000 Hz"],
    "source_length": 2000.0,
}
SPEECH = {
    "index": 0,
    "prediction": "/gone/wavs/0_pred.wav",
    "delays": [1000, 1200, 3000],
    "durations": [500, 250, 500],
    "prediction_offset": 1000,
    "elapsed": [],
    "intervals": [[1000, 500], [1500, 250], [3000, 500]],
    "prediction_length": 2.5,
    "source_length": 3000,
    "reference": "Hello.",
    "source": "a.wav",
}


def save(folder, *instances):
    (folder / "instances.log").write_text("".join(json.dumps(one) + "\n" for one in instances))
    return folder


def test_a_text_log_is_read_in_seconds(tmp_path):
    assert simuleval_log.read_log(save(tmp_path, TEXT)) == [
        simuleval_log.TextInstance(
            "talk.1",
            "talk.1.wav",
            None,
            2,
            "Guten Tag.",
            [0.5, 1, 1],
            [0.7, 1.3, 1.3],
            1,
            "Guten Tag .",
            ["Guten", "Tag", "."],
        )
    ]


@pytest.mark.parametrize(
    ("prediction", "pieces"),
    [("你好。", ["你", "好", "。"]), ("你 好。 ", ["你", "好", "。"]), ("a b", ["a", " ", "b"]), ("", []), (" ", [])],
)
def test_delays_belong_to_characters_when_their_count_says_so(tmp_path, prediction, pieces):
    (one,) = simuleval_log.read_log(
        save(tmp_path, TEXT | {"prediction": prediction, "delays": [900] * len(pieces), "elapsed": []})
    )
    assert (one.pieces, one.elapsed_s) == (pieces, None)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"prediction": "Guten Tag"}, r"3 delays for 2 words \(8 characters\)"),
        ({"elapsed": [1]}, "1 elapsed time for 3 delays"),
        ({"delays": [500, 400, 900]}, "the delays go back from 0.5 to 0.4 s"),
        ({"delays": [500, float("nan"), 900]}, "one of `delays` is nan"),
        ({"delays": None}, "`delays` is not a list"),
        ({"source_length": None}, "source_length is missing"),
        (
            {"source": "Good day .", "source_length": 3, "durations": [1, 1, 1]},
            "the source is text and the output speech",
        ),
        ({"prediction_spm": ["▁Guten", 7, "."]}, "`prediction_spm` is not"),
        ({"index": 0}, "index 0 is also on line 1"),
    ],
)
def test_a_bad_instance_is_named_by_its_line(tmp_path, change, message):
    with pytest.raises(InputError, match=f"instances.log, line 2: {message}"):
        simuleval_log.read_log(save(tmp_path, TEXT, TEXT | {"index": 1} | change))


def test_ids_are_unique_and_sources_are_found(tmp_path, source_file):
    found = simuleval_log.read_log(
        save(
            tmp_path,
            TEXT,
            TEXT | {"index": 1},
            TEXT | {"source": [str(source_file)]},
            TEXT | {"index": 7, "source": []},
        )
    )
    assert [one.id for one in found] == ["talk.1", "talk.1-2", "talk", "7"]
    assert [one.source_path for one in found] == [None, None, source_file, None]


@pytest.mark.parametrize("left_out", [(), ("intervals", "prediction_offset")])
def test_speech_is_found_in_a_moved_folder(tmp_path, left_out):
    (tmp_path / "wavs").mkdir()
    wav = silence(2.5).save(tmp_path / "wavs/0_pred.wav")
    nothing = {"index": 1, "prediction": "/gone/wavs/1_pred.wav", "delays": [], "durations": [], "intervals": []}
    spoken, silent = simuleval_log.read_log(
        save(tmp_path, {k: v for k, v in SPEECH.items() if k not in left_out}, SPEECH | nothing)
    )
    assert (spoken.wav, spoken.chunks) == (wav, [(1, 0, 0.5), (1.2, 0.5, 0.25), (3, 2, 0.5)])
    assert silent.chunks == []


def test_missing_speech_and_another_evaluations_speech_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"0_pred.wav \(line 1\), 1_pred.wav \(line 2\)"):
        simuleval_log.read_log(save(tmp_path, SPEECH, SPEECH | {"index": 1, "prediction": "1_pred.wav"}))
    silence(2).save(tmp_path / "0_pred.wav")
    with pytest.raises(InputError, match=r"line 1: the log has 2\.50 s of speech, but .* is 2\.00 s long"):
        simuleval_log.read_log(save(tmp_path, SPEECH))


def test_a_log_is_told_from_other_things(tmp_path, source_file):
    (tmp_path / "manifest.jsonl").write_text('{"audio": "a.wav"}')
    (tmp_path / "system.jsonl").write_text("\ufeff\n" + json.dumps(TEXT))
    assert not any(
        map(simuleval_log.is_log, [tmp_path, tmp_path / "manifest.jsonl", tmp_path / "gone.log", source_file])
    )
    assert simuleval_log.is_log(tmp_path / "system.jsonl") and simuleval_log.is_log(save(tmp_path, TEXT))


def test_a_published_log_reads_with_its_segments(third_party_data):
    folder = third_party_data / "longform"
    found = simuleval_log.read_log(folder)
    given = References(ref_file=folder / "references.de", segments=folder / "segments.yaml")
    talks = annotations.read(given, [(one.name, one.source_duration_s) for one in found])
    assert [len(one.pieces) for one in found] == [1709, 1359, 1168]
    assert [len(talk.sentences) for talk in talks] == [107, 82, 66]
    assert [talk.reference for talk in talks] == [one.reference for one in found]


def scored(folder, *instances, **settings):
    return live_monitor.score(save(folder, *instances), asr="tiny", **settings)


PERFECT = TEXT | {"prediction": "Das ist ein Haus", "reference": "Das ist ein Haus", "delays": [500, 900, 1500, 2000]}
PERFECT.pop("elapsed")


@pytest.mark.parametrize(
    "changes",
    [
        {"prediction": "Das ist ein Haus </s>", "delays": [500, 900, 1500, 2000, 2000]},
        {"prediction": "Das ist ein Haus </s>"},
        {
            "prediction_spm": ["▁Das", "▁", "is", "t", "▁ein", "▁Ha", "us"],
            "delays": [500, 500, 600, 900, 1500, 1500, 2000],
        },
    ],
    ids=["end mark", "end mark with no delay", "subwords"],
)
def test_an_end_mark_is_no_word_and_subwords_are_joined(tmp_path, changes):
    summary = scored(tmp_path, PERFECT | changes).summary
    assert (summary.text_bleu, summary.laal_s) == (100, pytest.approx((0.5 + 0.4 + 0.5 + 0.5) / 4))


def test_chinese_subwords_time_their_own_characters(tmp_path):
    log = PERFECT | {"prediction": "你好吗", "prediction_spm": ["▁你好", "吗"], "delays": [500, 900]}
    assert [word.start_s for word in scored(tmp_path, log, lang="zh").items[0].text_words] == [0.5, 0.5, 0.9]


def test_a_text_source_is_counted_in_words_and_never_in_seconds(tmp_path):
    wait_2 = PERFECT | {
        "source": "Please visit our health.gov.au",
        "source_length": 4,
        "delays": [2, 3, 4, 4],
        "elapsed": [0] * 4,
    }
    result = scored(tmp_path, wait_2, budgets=["laal_words<=2"])
    figures = [result.summary[f"{name}_words"] for name in ("al", "laal", "dal", "ap")]
    assert (figures, result.summary.text_bleu, result.exit_status) == ([2, 2, 2, 13 / 16], 100, 0)
    assert result.summary.laal_s is None and "counts its words" in result.summary.not_measured["laal_s"]


@pytest.mark.parametrize(
    ("lang", "text", "delays"),
    [
        ("fr", "L'été a été très agréable à Orléans", 7),
        ("ko", "나는 오늘 학교에 갑니다", 4),
        ("ja", "がんばってください", 9),
        ("ja", "がんばってください", 12),
    ],
    ids=["words", "hangul", "a delay for each letter", "a delay for each code point"],
)
@pytest.mark.parametrize("source", [{}, {"source": "a b", "source_length": 2}], ids=["speech", "text"])
def test_decomposed_accents_score_as_composed_ones(tmp_path, lang, text, delays, source):
    def figures(prediction, count):
        log = PERFECT | {"prediction": prediction, "reference": text, "delays": [1 if source else 900] * count}
        summary = scored(tmp_path, log | source, lang=lang).summary
        return summary.text_bleu, summary.text_chrf, summary.laal_s, summary.laal_words

    found = figures(unicodedata.normalize("NFD", text), delays)
    assert found == figures(text, min(delays, len(text))) and found[:2] == (100, 100)


@pytest.mark.parametrize("indices", [[2, 0, 10], ["2", "0", "10"], [2.0, 0.0, 10.0]])
def test_references_are_paired_by_index_whatever_the_order_of_the_lines(tmp_path, indices):
    texts = ["Wir gehen heute schwimmen", "Das ist ein Haus", "Der Zug kommt später"]
    (tmp_path / "de.txt").write_text("\n".join([texts[1], texts[0], texts[2]]))
    lines = [PERFECT | {"index": index, "prediction": text} for index, text in zip(indices, texts, strict=True)]
    assert scored(tmp_path, *lines, ref_file=tmp_path / "de.txt").summary.text_bleu == 100


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"delays": [0.5, 0.9, 1.5, 2]}, "the delays end at 2 in a source of 2000 ms, so they seem to be in seconds"),
        ({"delays": [700] * 4, "source_length": 700_000}, "seem to be in seconds"),
        ({"delays": [0.5, 0.9, 1.5, 2], "source_length": 2}, "source_length of 2 is too short to be milliseconds"),
        ({"source_length": 2.5}, "source_length of 2.5 is too short"),
        ({"prediction": "ja " * 1400, "delays": [at / 2 for at in range(1400)], "source_length": 700}, "too short"),
        ({"delays": [8000, 16_000, 24_000, 32_000]}, "in samples or microseconds"),
        ({"elapsed": [0.6, 1, 1.7, 2.2]}, "`elapsed` times are far below the delays"),
        (SPEECH | {"delays": [1, 1.2, 3], "source_length": 3}, "too short"),
    ],
)
def test_times_in_another_unit_are_refused(tmp_path, change, message):
    with pytest.raises(InputError, match=f"line 1: .*{message}"):
        scored(tmp_path, PERFECT | change, elapsed=bool(change.get("elapsed")))


def test_a_system_that_gives_up_early_is_not_taken_for_one_in_seconds(tmp_path):
    gave_up = PERFECT | {"source_length": 700_000}
    at_once = PERFECT | {"index": 1, "delays": [10] * 4}
    assert len(simuleval_log.read_log(save(tmp_path, gave_up))) == 1
    assert len(simuleval_log.read_log(save(tmp_path, PERFECT, at_once, PERFECT | {"index": 2}))) == 3


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        (json.dumps([PERFECT]).encode(), "line 1: this is not a JSON object"),
        (f"# dev set\n{json.dumps(PERFECT)}".encode(), "line 1: this is not valid JSON"),
        (json.dumps(PERFECT).encode("utf-16"), "Save it as UTF-8"),
        (b"", "is empty"),
    ],
    ids=["an array", "a comment", "UTF-16", "empty"],
)
def test_a_log_that_was_saved_wrongly_says_how(tmp_path, saved, message):
    (tmp_path / "system.jsonl").write_bytes(saved)
    with pytest.raises(InputError, match=message):
        live_monitor.score(tmp_path / "system.jsonl")


@pytest.mark.parametrize("reference", ["NaN", "#N/A", "(Applause)"])
def test_a_reference_that_is_no_text_is_none(tmp_path, reference):
    assert live_monitor.score(save(tmp_path, TEXT | {"reference": reference})).items[0].reference is None
