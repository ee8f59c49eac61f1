"""Several outputs of one source: each is judged alone, and the worst is never hidden by the others."""

import csv
import io
import json
from xml.etree import ElementTree

import pytest
from rich.console import Console

import live_monitor
from live_monitor import InputError
from live_monitor.evidence import Diagnosis, Estimates, Parts
from live_monitor.metrics.outputs import together
from live_monitor.result import Verdict
from live_monitor.running.saved import read_result
from live_monitor.views import junit
from live_monitor.views.terminal.summary import print_summary
from testkit.outputs import SAID, booth, event
from testkit.results import clip

DOUBTFUL = Verdict(state="doubtful", cause="stopped_early", reason="It seems to have stopped early.")


def one_slow(*budgets):
    return event(booth("de", 2), booth("fr", 6), booth("ja", 1), budgets=budgets)


def printed(result, width=80, **options):
    console = Console(file=io.StringIO(), width=width, force_terminal=True, color_system=None)
    print_summary(result, console, **options)
    return [" ".join(line.split()) for line in console.file.getvalue().splitlines()]


def test_one_slow_output_breaks_a_budget_that_the_pooled_figure_would_meet():
    result = one_slow("word_lag_s<3")
    assert result.summary.word_lag_s < 3
    assert [(each.output_name, each.met) for each in result.budgets] == [("fr", False), ("de", True), ("ja", True)]
    assert [(each.name, each.exit_status) for each in result.outputs] == [("fr", 1), ("de", 0), ("ja", 0)]
    assert (result.exit_status, one_slow("word_lag_s<7").exit_status) == (1, 0)
    assert printed(result)[-2:] == [
        "budget met for de, ja: word_lag_s<3",
        "budget BROKEN for fr: word_lag_s<3, and it is 6.025",
    ]


def test_a_dead_output_is_not_borne_by_a_failure_rate_that_all_together_would_meet():
    result = event(booth("de", 2), booth("fr", None), booth("ja", 1), budgets=["failure_rate<=50%"])
    assert result.summary.failure_rate < 0.5 and result.exit_status == 3
    assert event(booth("de", 2), booth("fr", 1, dead=[0]), budgets=["failure_rate<=50%"]).exit_status == 0


def test_outputs_that_cannot_be_believed_come_before_the_slowest_and_are_never_called_fast():
    sound = booth("de", 2), booth("es", 5)
    result = event(*sound, booth("it", 0.5, verdict=DOUBTFUL), booth("ja", 1, dead=[0, 1]), booth("fr", None))
    assert [each.name for each in result.outputs] == ["fr", "ja", "it", "es", "de"]
    lines = printed(result, 200)
    assert lines[0].startswith("fr: FAILED (no_speech)")
    assert (
        "Failed: fr. Failed in part: ja. Doubtful: it. "
        "Other listeners are from 2.0 s (de) to 5.0 s (es) behind the speaker." in lines
    )
    rows = {line.split()[0]: line for line in lines if line[:3] in ("fr ", "ja ", "it ", "es ")}
    assert rows["fr"].startswith("fr n/a n/a") and rows["fr"].endswith("FAILED no_speech")
    assert rows["ja"].endswith("FAILED 2 of 6 no_speech") and rows["it"].endswith("DOUBTFUL stopped_early")
    assert rows["es"].startswith("es 5.03 s 5.05 s 100%") and rows["es"].endswith("ok")


def test_an_output_that_is_quick_by_leaving_much_out_is_said_to():
    lines = printed(event(booth("de", 3), booth("fr", 1, missed=5)), 200)
    assert lines[0].endswith("to 3.0 s (de) behind the speaker. Output fr misses a quarter of what is said.")


def test_an_output_with_no_word_lag_comes_first_with_the_reason():
    own = clip("a-ja", 1, output_name="ja", not_measured={"word_lag_s": "too few words were linked"})
    lines = printed(event(booth("de", 2), booth("fr", 2), [own]), 200)
    assert lines[0] == "No lag to compare: ja. Other listeners are 2.0 s (de, fr) behind the speaker."
    assert lines[3].startswith("ja n/a") and "Word lag is not known for ja: too few words were linked." in lines


def test_the_cause_of_each_lag_is_told_unless_the_lag_cannot_be_believed():
    parts = event(booth("de", 2), booth("fr", 6), booth("it", 1, verdict=DOUBTFUL)).several
    steady = Diagnosis(cause="steady", mean_lag_s=2, links=20, parts=Parts(steady_s=2), estimates=Estimates())
    waits = steady.model_copy(
        update={"cause": "waits_for_pause", "mean_lag_s": 6, "parts": Parts(steady_s=2, waits_for_pause_s=4)}
    )
    for name, diagnosis in {"de": steady, "fr": waits, "it": steady}.items():
        parts[name] = parts[name].model_copy(
            update={"summary": parts[name].summary.model_copy(update={"diagnosis": diagnosis})}
        )
    assert printed(together(parts, [each for part in parts.values() for each in part.scored]), 200)[-4:-2] == [
        "fr at 6.0 s: 4.0 s of that is waiting for the speaker to pause.",
        "de at 2.0 s: That is a steady delay.",
    ]


def test_a_doubtful_output_is_not_outweighed_by_many_sound_items():
    result = event(booth("de", 2, count=40), booth("fr", 2, count=1, verdict=DOUBTFUL), budgets=["word_lag_s<3"])
    assert result.summary.doubt.startswith("fr: ") and result.exit_status == 1


def test_quality_is_given_for_each_language_and_never_pooled():
    custom = {"metrics": {"politeness": 0.5}}
    result = event(booth("de", 2, **custom), booth("ja", 1, **custom))
    for name, value in {"asr_bleu": 100, "asr_chrf": 100, "politeness": 0.5}.items():
        assert result.summary[name] is None and "for each output" in result.summary.not_measured[name]
        assert [each.summary[name] for each in result.outputs] == pytest.approx([value] * 2)
    assert printed(result)[2:4] == [
        "output Word lag at p90 Delivered LAAL politeness BLEU verdict",
        "de 2.02 s 2.05 s 100% 2.02 s 0.500 100.0 ok",
    ]
    assert result.summary.over_items == {} and "word_lag_s" in result.outputs[0].summary.over_items


def test_an_output_is_what_it_would_be_alone():
    part, alone = one_slow("word_lag_s<3").of_output("ja"), event(booth("ja", 1), budgets=["word_lag_s<3"])
    assert (part.summary, part.items, part.budgets, part.signature) == (
        (alone.summary, alone.items, alone.budgets, alone.signature)
    )
    assert printed(alone)[0].startswith("The listener is 1.0 s behind the speaker")
    with pytest.raises(InputError, match=r"no output 'it'\. This result has fr, de, ja"):
        one_slow().of_output("it")


def test_junit_has_the_suites_of_each_output(tmp_path):
    junit.write(tmp_path / "out.xml", {"": event(booth("de", 2), booth("fr", None), budgets=["word_lag_s<3"])})
    suites = {each.get("name"): each.get("failures") for each in ElementTree.parse(tmp_path / "out.xml").getroot()}
    assert suites == {"fr.budgets": "1", "fr.items": "6", "de.budgets": "0", "de.items": "0"}


def test_rows_name_their_output_and_do_not_count_it_as_a_repeat(tmp_path):
    result = one_slow()
    live_monitor.export(result, tmp_path, to="csv")
    for table in ("items", "links"):
        with (tmp_path / f"{table}.csv").open(encoding="utf-8", newline="") as file:
            rows = {(row["output_name"], row["language"], row["repeat"]) for row in csv.DictReader(file)}
        assert rows == {(name, name, "1") for name in ("de", "fr", "ja")}
    lags_s = result.to_frame("links").groupby("output_name").lag_s.min()
    assert dict(lags_s) == {"de": 2, "fr": 6, "ja": 1}
    assert "output_name" in result.to_frame("added")


@pytest.mark.parametrize("to", ["simuleval", "folder"])
def test_a_format_of_one_language_takes_the_output_that_is_chosen(to, tmp_path):
    with pytest.raises(InputError, match=r"holds one output, and event has 3: de, fr, ja. .* --lang de"):
        live_monitor.export(one_slow(), tmp_path, to=to)
    texts = "".join(path.read_text("utf-8") for path in live_monitor.export(one_slow(), tmp_path, to=to, lang="fr"))
    assert "premier" in texts and "punkt" not in texts


def test_a_saved_result_gives_each_output_back_in_its_own_language(tmp_path):
    result = event(booth("de", 2), booth("ja", 1, dead=[0]), budgets=["word_lag_s<1.5"])
    (path := tmp_path / "result.json").write_text(result.to_json())
    saved = read_result(path)
    assert (saved.items, saved.budgets, saved.exit_status) == (result.items, result.budgets, 3)
    for before, after in zip(result.outputs, saved.outputs, strict=True):
        assert (after.name, after.language, after.exit_status) == (before.name, before.language, before.exit_status)
        assert (after.summary.asr_bleu, after.summary.word_lag_s) == (
            before.summary.asr_bleu,
            before.summary.word_lag_s,
        )
    assert saved.summary.asr_bleu is None

    damaged = json.loads(result.to_json())
    del damaged["outputs"][0]
    path.write_text(json.dumps(damaged))
    with pytest.raises(InputError, match="its outputs do not fit its items"):
        read_result(path)


@pytest.mark.slow
def test_files_that_were_heard_share_their_source_and_have_their_own_references(source_file, tmp_path):
    heard = {}
    for language, at_s in (("de", 1), ("fr", 3)):
        heard[language] = tmp_path / f"{language}.srt"
        heard[language].write_text(f"1\n00:00:0{at_s},000 --> 00:00:05,000\n{SAID[language]}\n", encoding="utf-8")
        (tmp_path / f"refs.{language}.txt").write_text(SAID[language], encoding="utf-8")
    quick = {"asr": "tiny", "word_lag": False, "source_lang": "en"}
    result = live_monitor.score(source_file, heard=heard, ref_file=tmp_path / "refs.{lang}.txt", **quick)
    assert [item.source_id for item in result.items] == ["talk", "talk"]
    assert [(each.name, each.summary.text_bleu) for each in result.outputs] == [("fr", 100), ("de", 100)]
