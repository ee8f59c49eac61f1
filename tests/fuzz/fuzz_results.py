"""Whatever a saved result holds, it is compared or refused with a LiveMonitorError."""

import json

import pytest

from live_monitor.comparison import compare, gate
from live_monitor.metrics.outputs import like_with_like
from live_monitor.running.saved import read_result
from testkit.outputs import event
from testkit.results import linked, result_of, talk
from tests.fuzz.fuzz_files import fuzz_file


def brief(value):
    """Without the many figures that were not measured, each of which would be damaged in turn."""
    if isinstance(value, dict):
        kept = {
            key: brief(each) for key, each in value.items() if each is not None or key in ("end_reason", "reference")
        }
        return kept | {key: {} for key in ("not_measured", "counts") if key in kept}
    return [brief(each) for each in value] if isinstance(value, list) else value


@pytest.mark.parametrize("scored", [talk("t", [1], references=["one two"]), linked("a", [1])], ids=["talk", "links"])
def test_saved_results(tmp_path, scored):
    def parse():
        comparison = compare([saved := read_result(path), saved], "ab")
        return comparison.to_json(), gate(comparison)

    fuzz_file(path := tmp_path / "result.json", brief(json.loads(result_of([scored]).to_json())), parse)


def test_saved_outputs(tmp_path):
    def parse():
        return [compare(own, "ab").to_json() for own in like_with_like([read_result(path)] * 2, "ab").values()]

    result = event(*([linked(name, [1], output_name=name)] for name in ("de", "fr")), budgets=["laal_s<3"])
    fuzz_file(path := tmp_path / "result.json", brief(json.loads(result.to_json())), parse)
