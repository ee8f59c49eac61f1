"""`--help` is short and quick, and `--help-all` is whole."""

import re
import subprocess
import sys

import pytest
import typer
from typer.testing import CliRunner

from live_monitor.cli.app import app
from testkit.command import LIVE_MONITOR

COMMANDS = {name: each for name, each in typer.main.get_command(app).commands.items() if name != "serve"}


def printed(*arguments):
    done = CliRunner().invoke(app, arguments, terminal_width=80)
    assert done.exit_code == 0, done.output
    return done.output


@pytest.mark.parametrize("name", COMMANDS)
def test_help_is_short_and_says_where_the_rest_is(name):
    short, whole = printed(name, "--help"), printed(name, "--help-all")
    assert len(short.splitlines()) <= 30 and "--link-model" not in short
    assert short == whole or "--help-all" in short
    flags = {flag for each in COMMANDS[name].params for flag in each.opts if flag.startswith("--")}
    assert flags <= set(re.findall(r"--[\w-]+", whole))


def test_help_all_as_a_value_is_a_value():
    context = COMMANDS["score"].make_context("score", ["run", "--ref", "--help-all"])
    assert context.params["ref"] == "--help-all"


@pytest.mark.parametrize("flag", ["--help", "--help-all"])
def test_help_imports_nothing_heavy(flag):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", LIVE_MONITOR, "run", flag], capture_output=True, text=True
    )
    imported = {line.split()[-1] for line in done.stderr.splitlines()}
    assert "--lang" in done.stdout and "typer" in imported
    assert not imported & {"numpy", "av", "ctranslate2", "onnxruntime", "transformers"}
