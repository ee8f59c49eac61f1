"""The commands, tables and links in the README and the docs."""

import re
import shlex
import shutil
import subprocess
import sys
import wave
from importlib.util import find_spec
from pathlib import Path
from typing import get_args

import numpy as np
import pytest
import typer

from live_monitor.cli.app import app
from live_monitor.cli.main import BAD_INPUT, CRASHED, INTERRUPTED
from live_monitor.inputs import testsets
from live_monitor.languages import KNOWN
from live_monitor.models import parakeet_files, recognisers
from live_monitor.result import CUT_SHORT, Item, Result, Summary
from live_monitor.settings import References, Settings, as_json
from live_monitor_replay import EndedBy, Event, Header
from testkit.command import live_monitor, served
from testkit.manual import names, table
from testkit.recordings import write_recording
from testkit.speech import RATE, burst, silence
from testkit.talks import ENGLISH, late, said_at, write_log

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
DOCUMENTED_URL = "ws://127.0.0.1:8765"
# These are only parsed here.
NEEDS_AN_OUTSIDE_SERVICE = (
    r"openai|gemini|qwen|palabra|azure|deepl|zoom|bytedance|soniox|gradium|wss:|gpu-box|acme|tcp://|--webhook|:12321"
)
NEEDS_A_DEVICE = r"\bmic\b|run device"
NEEDS_A_LARGE_MODEL = r"comet|pragmatic|medium" + ("" if find_spec("torch") else "|segale")
RUN_BY_OTHER_TESTS = (
    r"^run \S+$|^(demo|serve|calibrate|watch|doctor)\b|runs/watch|--cluster|--ratings|--fail-on-worse|--parallel \d+,"
    "|--heard|--between"
)
QUICKER = {"run": {"--asr": "tiny", "--live-asr": "none", "--quiet-s": "1.5"}, "replay": {}}


def commands(page):
    text = page.read_text().replace("\\\n", " ")
    blocks = "\n".join([*re.findall(r"```sh\n(.*?)```", text, re.S), *re.findall(r"^    (.*)", text, re.M)])
    lines = re.findall(r"^live-monitor (.*?)(?: && .*)?$", blocks, re.M)
    return [shlex.split(line.partition(" #")[0]) for line in lines]


def runnable(page):
    left_out = "|".join([NEEDS_AN_OUTSIDE_SERVICE, NEEDS_A_DEVICE, NEEDS_A_LARGE_MODEL, RUN_BY_OTHER_TESTS])
    return [each for each in commands(page) if not re.search(left_out, " ".join(each))]


@pytest.fixture(scope="module")
def echo():
    with served("echo", "--delay-s", 0.3) as url:
        yield url


@pytest.fixture
def folder(tmp_path, source, reply, request):
    """The files that the pages speak of."""
    source.save(tmp_path / "talk.wav")
    for name in ("talk.en.txt", "talk.de.txt", "call.en.txt"):
        (tmp_path / name).write_text(source.text)
    (tmp_path / "set.csv").write_text(f"audio,reference\ntalk.wav,{source.text}\n")
    for name in ("translations", "output"):
        (tmp_path / name).mkdir()
    source.save(tmp_path / "translations/talk.wav")
    write_log(tmp_path / "output", said_at(late(ENGLISH)), ENGLISH)
    shutil.copy(tmp_path / "output/instances.log", tmp_path)
    (tmp_path / "talk.yaml").write_text(f"- {{duration: {source.duration_s}, offset: 0, wav: talk.wav}}")
    made_by_the_page = {word for each in commands(request.param) if each[0] == "run" for word in each}
    for name in {"RUN", "runs/first", "runs/base", "runs/small", "runs/vendor-a", "runs/vendor-b"} - made_by_the_page:
        write_recording(tmp_path / name / "talk", source, burst(reply, 1), reference=reply.text)
    with wave.open(str(tmp_path / "call.wav"), "wb") as file:
        file.setparams((2, 2, RATE, 0, "NONE", ""))
        sides = [np.frombuffer(side.pcm, "<i2") for side in (source + silence(1), silence(1) + source)]
        file.writeframes(np.column_stack(sides).tobytes())
    return request.param, tmp_path


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)], ids=lambda page: page.name)
def test_every_command_has_only_options_that_exist(page):
    for arguments in commands(page):
        command = typer.main.get_command(app)
        while hasattr(command, "commands"):
            command = command.commands[arguments.pop(0)]
        assert command.make_context("live-monitor", arguments).args == []


def every_command(command):
    yield command
    for each in getattr(command, "commands", {}).values():
        yield from every_command(each)


def test_help_explains_every_option_since_the_manual_does_not():
    unexplained = [
        (command.name, each.name)
        for command in every_command(typer.main.get_command(app))
        for each in command.params
        if not (each.help or each.hidden)
    ]
    assert unexplained == []


@pytest.mark.slow
@pytest.mark.parametrize(
    "folder", [page for page in PAGES if runnable(page)], ids=lambda page: page.name, indirect=True
)
def test_the_commands_that_need_nothing_outside_work(folder, echo):
    page, cwd = folder
    for arguments in runnable(page):
        words = [word.replace(DOCUMENTED_URL, echo) for word in arguments]
        for flag, value in QUICKER.get(arguments[0], {"--asr": "tiny"}).items():
            at = words.index(flag) if flag in words else len(words)
            words[at : at + 2] = flag, value
        done = live_monitor(*words, cwd=cwd)
        assert done.returncode == 0, (arguments, done.stderr)


@pytest.mark.slow
def test_the_python_example_works(tmp_path, source, echo):
    [script] = re.findall(r"```python\n(.*?)```", (ROOT / "docs/usage.md").read_text(), re.S)
    source.save(tmp_path / "talk.wav")
    script = script.replace(f'"{DOCUMENTED_URL}", "talk.wav"', f'"{echo}", "talk.wav", quiet_s=1.5, asr="tiny"')
    assert DOCUMENTED_URL not in script
    (tmp_path / "example.py").write_text(script)
    done = subprocess.run([sys.executable, "example.py"], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.endswith("1.425\n"), done.stderr


def test_the_endings_and_exit_statuses_are_those_of_the_code():
    assert names("usage.md", "`ended_by`") == set(get_args(EndedBy))
    assert {row[0].strip("`") for row in table("usage.md", "`ended_by`")[-3:]} == CUT_SHORT
    statuses = {meaning.split()[-1]: int(status) for status, meaning in table("usage.md", "Exit status")}
    assert [statuses[word] for word in ("played", "failed", "crashed")] == [BAD_INPUT, INTERRUPTED, CRASHED]


def test_the_languages_that_each_model_hears_well_are_those_of_the_code():
    before = set()
    for model, listed in table("languages.md", "Model"):
        model = model.strip("`")
        before = set(listed.split()[1:]) | before if listed.startswith("Also") else set(listed.split())
        own = parakeet_files.LANGUAGES if model == "parakeet" else KNOWN
        assert before == {each for each in own if recognisers.hears_well(model, each)}


def test_the_keys_of_the_result_exist():
    keys = {*Result.model_fields, *(f"summary.{name}" for name in Summary.model_fields)}
    assert names("usage.md", "Key") <= keys | {f"items.{name}" for name in Item.model_fields}


def test_the_columns_of_a_manifest_are_read(tmp_path, caplog):
    columns = sorted(names("test-sets.md", "Column") - {"audio"})
    (tmp_path / "set.csv").write_text(f"audio,{','.join(columns)},unknown\ntalk.wav\n")
    testsets.read(tmp_path / "set.csv", References(), "de", None)
    assert re.findall(r"not read: (.*?)\.", caplog.text) == ["reference_de, unknown"]  # `reference` comes first


def test_the_specification_has_every_field_of_a_recording():
    def fields(model, before=""):
        for name, field in model.model_fields.items():
            is_record = hasattr(field.annotation, "model_fields")
            yield from fields(field.annotation, f"{name}.") if is_record else [before + name]

    assert names("recording-format.md", "Field") == set(fields(Header))
    [settings] = [text for field, text in table("recording-format.md", "Field") if field == "`settings`"]
    assert set(re.findall("`(.*?)`", settings)) == {"score", *as_json(Settings())}
    described = {kind.strip("`"): text for kind, text in table("recording-format.md", "`type`")}
    assert set(described) == {event.type for event in get_args(Event)}
    for event in get_args(Event):
        assert set(event.__dataclass_fields__) - {"type", "at_ns"} <= set(re.findall("`(.*?)`", described[event.type]))


def test_the_packages_and_files_that_are_named_exist():
    code = ROOT / "live_monitor"
    assert names("architecture.md", "Package") == {"api.py"} | {
        f"{each.parent.name}/" for each in code.glob("*/__init__.py")
    }
    for page in ("architecture.md", "contributing.md"):
        for path in re.findall(r"`([\w/]+\.py)`", (ROOT / "docs" / page).read_text()):
            assert (code / path).exists() or (ROOT / path).exists(), path


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, _, anchor in (link.partition("#") for link in re.findall(r"\]\((?!http)(.*?)\)", page.read_text())):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
