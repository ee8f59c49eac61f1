"""What is null and why, summaries, signatures and quality scores."""

import pytest
import sacrebleu

import live_monitor
from live_monitor import metrics
from live_monitor.errors import InputError
from live_monitor.metrics.text_quality import normaliser
from live_monitor.models.whisper_files import spellings_file
from testkit.recordings import write_recording
from testkit.speech import Script, burst, hiss, sentences, silence, streamed


def item_of(folder, source, script, **recording):
    [item] = live_monitor.score(write_recording(folder / "a", source, script, **recording)).items
    assert {name for name, value in item.metrics if value is None} == set(item.not_measured)
    return item


@pytest.mark.slow
def test_without_a_reference_there_is_a_warning_and_a_mark(tmp_path, source, reply):
    item = item_of(tmp_path, source, burst(reply, 1))
    starts = [word.start_s for word in item.words]
    assert item.metrics.laal_s == pytest.approx(metrics.laal(starts, source.duration_s, len(starts)), abs=1e-6)
    assert item.not_measured["asr_bleu"] == "no reference was given"
    assert any("No reference" in warning for warning in item.warnings)
    assert "|ref:none|" in live_monitor.score(tmp_path).signature
    assert "|ref:given|" in live_monitor.score(tmp_path, ref=reply.text).signature


@pytest.mark.slow
def test_a_system_that_starts_after_the_source_has_no_yaal(tmp_path, source, reply):
    item = item_of(tmp_path, source, burst(reply, 3))
    assert item.not_measured["yaal_s"] == "no word was heard before the source ended"
    assert item.metrics.laal_s == item.metrics.start_offset_s


@pytest.mark.slow
def test_packet_figures_of_a_system_that_sends_only_speech(tmp_path, source, reply):
    item = item_of(tmp_path, source, Script(((1, reply.pcm), (6, reply.pcm))))
    assert item.metrics.gap_count == 1
    assert item.metrics.gap_total_s == pytest.approx(5 - reply.duration_s, abs=1e-6)
    assert item.metrics.backlog_max_s == pytest.approx(reply.duration_s, abs=1e-6)
    assert item.metrics.audio_end_offset_s == pytest.approx(6 + reply.duration_s - source.duration_s, abs=1e-6)
    assert item.metrics.atd_s == pytest.approx(metrics.atd([1, 6], [reply.duration_s] * 2), abs=1e-6)


@pytest.mark.slow
def test_a_source_without_speech_has_no_end_offset(tmp_path, reply):
    item = item_of(tmp_path, hiss(2), burst(reply, 1))
    assert item.not_measured["end_offset_s"] == "no speech was found in the source"


@pytest.mark.slow
def test_a_call_cut_before_the_source_ended_has_no_flattering_end_offset(tmp_path, source, reply):
    item = item_of(tmp_path, silence(10) + source, burst(reply, 1), ended_by="error", ended_s=6, reference=reply.text)
    assert len(item.words) == len(reply.words) and item.metrics.laal_s is not None
    assert item.not_measured["end_offset_s"] == "the call ended before the source did"
    assert not item.complete


@pytest.mark.slow
def test_a_recording_that_lost_only_its_end_line_keeps_its_figures(tmp_path, source, reply):
    whole = item_of(tmp_path / "whole", source, burst(reply, 1))
    torn = item_of(tmp_path / "torn", source, burst(reply, 1), ended_by=None)
    assert (torn.ended_by, torn.metrics) == ("interrupted", whole.metrics)


@pytest.mark.slow
def test_a_text_only_system_is_scored_by_its_text(tmp_path):
    fragments = (1, "One"), (2, " two th"), (3, "ree"), (4.5, " , four"), (5, " five")
    item = item_of(tmp_path, silence(4), Script(fragments), reference="One two three , four five")
    assert item.metrics.laal_s == item.metrics.text_laal_s == pytest.approx((1 + 1.2 + 0.4 + 2.1) / 4)
    assert (item.metrics.text_bleu, item.metrics.asr_bleu, item.complete) == (100, None, True)


@pytest.mark.slow
def test_text_beside_silent_audio_is_still_no_speech(tmp_path, source):
    item = item_of(tmp_path, source, Script(((0.5, "Hello there"),)) + streamed(silence(3), 1))
    assert (item.metrics.laal_s, item.complete) == (None, False)


@pytest.mark.slow
def test_the_summary_counts_a_silent_item_and_holds_it_against_bleu(tmp_path, source, reply):
    for name, script in (("a", burst(reply, 2)), ("b", burst(reply, 3)), ("c", streamed(silence(2)))):
        write_recording(tmp_path / name, source, script, reference=reply.text)
    result = live_monitor.score(tmp_path)
    summary, (a, b, _) = result.summary, result.items
    assert (summary.items, summary.scored, summary.counts["laal_s"], summary.counts["asr_bleu"]) == (3, 2, 2, 3)
    assert summary.laal_s == pytest.approx((a.metrics.laal_s + b.metrics.laal_s) / 2, abs=1e-6)
    normalise = normaliser("en", spellings_file("tiny"))
    expected = sacrebleu.corpus_bleu([normalise(a.transcript)] * 2 + [""], [[normalise(reply.text)] * 3]).score
    assert summary.asr_bleu == pytest.approx(expected, abs=1e-5) and expected < 70
    assert result.exit_status == 3


@pytest.mark.slow
def test_every_analysis_setting_moves_the_signature(tmp_path, source):
    write_recording(tmp_path / "a", source, Script())
    changes = [{}, {"lang": "de"}, {"asr": "tiny"}, {"anchor": "end"}, {"playout": "drain"}, {"device": "cuda"}]
    assert len({live_monitor.score(tmp_path, **change).signature for change in changes}) == len(changes)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("language", "text", "normalised"),
    [
        ("en", "Mr. Smith's colour, twenty-five (yes).", "mister smith is color 25 yes"),
        ("de", "Grüße, Welt! ", "grüße welt"),
        ("hi", "हिन्दी में।", "हिन्दी में"),
    ],
)
def test_normalisers(language, text, normalised):
    assert normaliser(language, spellings_file("small") if language == "en" else None)(text) == normalised


def test_a_number_too_long_to_normalise_is_named():
    with pytest.raises(InputError, match="thousands of digits"):
        normaliser("en")("It is " + "9" * 5000)


def test_bleu_is_undefined_where_a_perfect_answer_would_score_zero():
    assert metrics.bleu(["good morning"], ["good morning"]) is None
    assert metrics.chrf(["good morning"], ["good morning"]) == 100


def warned(item, words):
    return any(words in warning for warning in item.warnings)


@pytest.mark.slow
def test_a_system_that_speaks_first_or_stops_early_is_pointed_out(tmp_path, source, reply):
    item = item_of(tmp_path, silence(2) + source + source + source + source, burst(reply, 0))
    assert warned(item, "before the source began") and warned(item, "stopped early")


@pytest.mark.slow
def test_audio_that_stops_in_mid_word_is_pointed_out(tmp_path, source, reply):
    _, start, end = reply.words[3]
    assert warned(
        item_of(tmp_path, source, burst(reply.cut(0, (start + end) / 2), 1), ended_by="system"), "tail was cut"
    )
    assert not item_of(tmp_path / "whole", source, burst(reply, 1), ended_by="system", reference=reply.text).warnings


@pytest.mark.slow
@pytest.mark.parametrize(("true", "assumed", "warning"), [(24_000, 16_000, "slow"), (16_000, 24_000, "fast")])
def test_a_wrong_rate_shows_in_the_pace_of_speech(tmp_path, source, true, assumed, warning):
    script = burst(sentences("john")[0], 1, rate=true)
    item = item_of(tmp_path, source, script, rate=assumed, system={"options": {"output_rate": None}})
    assert warned(item, f"unusually {warning}")


@pytest.mark.slow
def test_latency_by_text_is_marked(tmp_path, source):
    assert warned(item_of(tmp_path, source, Script(((1, "Hello"),))), "by the arrival of the system's text")
    assert "|output:text|" in live_monitor.score(tmp_path).signature
