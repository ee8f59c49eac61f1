"""SimulEval and OmniSTEval read `export --to simuleval`, and give our figures."""

import subprocess

import numpy as np
import pytest

import live_monitor
from live_monitor.views.export import export
from testkit.command import program
from testkit.recordings import write_recording
from testkit.results import clip, result_of, sentence, talk
from testkit.speech import Script, burst, sentences, streamed

ROUNDING_S = 2e-6


def simuleval(folder, metric, *options):
    command = [program("simuleval", "simuleval"), "--score-only", "--output", folder, "--latency-metrics", metric]
    names, values = subprocess.check_output([*command, *options], text=True).splitlines()[-2:]
    return dict(zip(names.split(), map(float, values.split()[1:]), strict=True))[metric] / 1000


def omnisteval(folder, form, *options):
    files = ["--hypothesis_file", "instances.log", "--ref_sentences_file", "references.txt", "--output_folder", "omni"]
    subprocess.run(
        [program("omnisteval", "omnisteval"), form, *files, *options], cwd=folder, check=True, capture_output=True
    )
    rows = (line.split("\t") for line in (folder / "omni" / "scores.tsv").read_text().splitlines())
    return {name.removesuffix(" (CU)"): float(value) / 1000 for name, value in rows if name.endswith("(CU)")}


def agree(result, folder, unit="word"):
    export(result, "simuleval", folder)
    theirs = simuleval(folder, "LAAL", "--eval-latency-unit", unit)
    omni = omnisteval(folder, "shortform", f"--{unit}_level")
    print(f"LAAL, s: ours {result.summary.laal_s:.6f}, SimulEval {theirs:.6f}, OmniSTEval {omni['LAAL']:.6f}")
    assert [theirs, omni["LAAL"]] == pytest.approx([result.summary.laal_s] * 2, abs=ROUNDING_S)
    assert omni["YAAL"] == pytest.approx(result.summary.yaal_s, abs=ROUNDING_S)


@pytest.mark.parametrize("anchor", ["start", "end"])
def test_recorded_speech(tmp_path, anchor):
    for index, (source, reply) in enumerate(zip(sentences("ljspeech")[:3], sentences("john"), strict=False)):
        script = (burst, streamed)[index % 2](reply, 0.8 + index / 2)
        write_recording(tmp_path / "run" / str(index), source, script, reference=reply.text + " – and more !")
    write_recording(tmp_path / "run" / "silent", source, Script(), reference="Nothing was said.")
    write_recording(
        tmp_path / "run" / "text", source, Script(((1, "Some "), (2, "text , too"))), reference="Some text."
    )
    agree(live_monitor.score(tmp_path / "run", asr="base", anchor=anchor), tmp_path / "out")


def test_odd_spacing_late_output_and_no_reference(tmp_path):
    scored = [
        clip("spaces", 1.3, "« Bonjour , à tous »", " Bonjour  à\ntous , mes\u00a0chers amis ! "),
        clip("late", 7, "all after the end", "all of it after the end"),
        clip("long", 0.4, "far more words than the reference has", "few words"),
        clip("no reference", 2),
    ]
    agree(result_of(scored), tmp_path)


def test_chinese(tmp_path):
    agree(result_of([clip("zh", 1.5, "你好， 世界。", "大家好， 美丽的世界。", language="zh")]), tmp_path, "char")


def test_talks(tmp_path):
    generator = np.random.default_rng(0)
    talks = [
        talk(name, generator.uniform(1, 1.9, 12).tolist(), references=[sentence(generator, 4) for _ in range(12)])
        for name in ("2022.acl.1", "2022.acl.2")
    ]
    result = result_of(talks)
    export(result, "simuleval", tmp_path)
    omni = omnisteval(tmp_path, "longform", "--speech_segmentation", "segments.yaml", "--word_level")
    print(f"LongYAAL, s: ours {result.summary.long_yaal_s:.6f}, OmniSTEval {omni['LongYAAL']:.6f}")
    assert omni["LongYAAL"] == pytest.approx(result.summary.long_yaal_s, abs=ROUNDING_S)
