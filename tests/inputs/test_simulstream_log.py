"""simulstream's metrics logs. tests/peers has one from its real server, beside its own scorer."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import pre_tokenizers

import live_monitor
from live_monitor import InputError
from live_monitor.inputs import simulstream_log
from tests.test_properties import CUTS, chunked, on_disk


def step(at_s, new, deleted="", client=7):
    tokens = {"generated_tokens": new.split(), "deleted_tokens": deleted.split()}
    return {"id": client, "total_audio_processed": at_s, "computation_time": 0.25} | tokens


def named(name, client=7):
    return {"id": client, "metadata": {"wav_name": name}}


def save(folder, *rows):
    lines = [json.dumps(row) + "\n" for row in ({"model_loading_time": 1.5}, *rows)]
    (folder / "metrics.jsonl").write_text("".join(lines))
    return folder / "metrics.jsonl"


def texts(path):
    found = {}
    for item in simulstream_log.import_log(path, elapsed=False):
        text = ""
        for (_, fragment), erased in zip(item.output.fragments, item.output.erased, strict=True):
            text = text[: len(text) - erased] + fragment
        found[item.id] = text.strip()
    return found


@pytest.mark.parametrize("elapsed", [False, True])
def test_a_word_counts_from_its_last_change(tmp_path, elapsed):
    log = save(tmp_path, named("/gone/talk.wav"), step(1, "we meet at"), step(2, "will meet here", "meet at"))
    [item] = live_monitor.score(log, ref="we will meet here", elapsed=elapsed).items
    assert (item.id, item.metrics.text_bleu, item.metrics.erasure) == ("talk", 100, 2 / 4)
    assert [word.end_s - 0.25 * elapsed for word in item.text_words] == [1, 2, 2, 2]


@pytest.mark.parametrize(
    ("first", "second", "text"),
    [
        ("für die", "Halle", "für die Halle"),
        ("są też", "tu", "są też tu"),
        ("▁für ▁Hal", "le .", "für Halle."),
        ("ĠfÃ", "¼r Ġdie ĠHal le", "für die Halle"),
        ("ä½ łå ¥", "½", "你好"),
        ("你 好", "吗", "你好吗"),
    ],
)
def test_the_kind_of_token_is_recognised(tmp_path, first, second, text):
    assert texts(save(tmp_path, step(1, first), step(2, second))) == {"7": text}


@on_disk
@given(st.text("aü好😀 ", max_size=12), CUTS)
def test_bytes_give_the_same_text_however_they_are_split(tmp_path_factory, text, cuts):
    text = f"é é é {text}"
    [(written, _)] = pre_tokenizers.ByteLevel(False, use_regex=False).pre_tokenize_str(text)
    log = save(tmp_path_factory.mktemp("log"), *(step(1, token) for token in chunked(written, cuts)))
    assert texts(log) == {"7": text.strip()}


def test_clients_are_told_apart_when_they_overlap_and_when_an_id_is_used_again(tmp_path):
    rows = [named("a.wav"), named("b.wav", 8), step(1, "one"), step(1, "two", client=8), step(2, "more")]
    assert texts(save(tmp_path, *rows, step(1, "three"))) == {"a": "one more", "b": "two", "7": "three"}


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (step(2, "", "never"), "line 3: deleted_tokens are not the last"),
        (step("soon", "two"), "line 3: total_audio_processed is 'soon'"),
        (step(2, "") | {"generated_tokens": "two"}, "line 3: `generated_tokens` is not a list"),
    ],
)
def test_a_damaged_log_names_its_line(tmp_path, row, message):
    with pytest.raises(InputError, match=message):
        texts(save(tmp_path, step(1, "one"), row))


def test_an_accent_may_come_and_go_without_its_letter(tmp_path):
    log = save(tmp_path, step(1, "▁un ▁cafe \u0300"), step(2, "\u0301 ▁tre \u0300s ▁fort", "\u0300"))
    [item] = live_monitor.score(log, ref="un café très fort", lang="fr").items
    assert (item.system_text, item.metrics.text_bleu) == ("un café très fort", 100)


def test_times_in_milliseconds_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"line 3: total_audio_processed is 2000 after 4 tokens, .* in milliseconds"):
        live_monitor.score(save(tmp_path, step(1000, "we will"), step(2000, "meet here")))
    with pytest.raises(InputError, match="computation_time seems to be in milliseconds"):
        live_monitor.score(save(tmp_path, step(1, "we will") | {"computation_time": 250}), elapsed=True)
