"""The command line and the Python API take the same options, from one place."""

import asyncio
import inspect
import threading

import pytest
import typer
from typer.testing import CliRunner

import live_monitor
from live_monitor import settings
from live_monitor.cli import settings_file
from live_monitor.cli.app import app
from live_monitor.errors import InputError, Stopped
from live_monitor.settings import MEASURING


@pytest.mark.parametrize(
    ("command", "function", "groups"),
    [
        ("run", live_monitor.measure, settings.MEASURING),
        ("watch", live_monitor.watch, settings.WATCHING),
    ],
)
def test_a_command_and_its_function_have_every_option_of_their_groups(command, function, groups):
    options = set(settings.options_of(groups))
    assert options <= {each.name for each in typer.main.get_command(app).commands[command].params}
    assert options <= set(inspect.signature(function).parameters)


def test_what_is_given_wins_over_the_preset_and_that_over_the_recording():
    chosen = settings.analysis_settings(
        {"protocol": "long-form", "align": "whisper"}, {"anchor": "start", "lang": "de"}
    )
    assert (chosen.align, chosen.anchor, chosen.lang) == ("whisper", "end", "de")


def test_a_bad_value_is_named_by_its_flag_and_a_secret_is_not_repeated():
    with pytest.raises(InputError, match="--quiet-s cannot be -1"):
        settings.layered(settings.PacingSettings, {"quiet_s": -1})
    with pytest.raises(InputError, match="--set cannot be that"):
        settings.layered(settings.CallSettings, {"options": "key=secret"})


def test_an_unknown_argument_is_refused(tmp_path):
    with pytest.raises(InputError, match="unknown setting 'quite_s'"):
        live_monitor.score(tmp_path, quite_s=2)


@pytest.mark.slow
def test_a_stop_before_anything_is_played_leaves_no_run(source_file, tmp_path):
    (stop := threading.Event()).set()
    with pytest.raises(Stopped):
        asyncio.run(live_monitor.measure("ws://127.0.0.1:9", source_file, output=tmp_path / "run", stop=stop))
    assert not (tmp_path / "run").exists()


def test_a_settings_file_takes_flags_or_names_and_paths_from_its_own_folder(tmp_path):
    (path := tmp_path / "a.toml").write_bytes(
        b'\xef\xbb\xbfsystem = "acme.toml"\r\nsource = "mic:2"\r\nref-file = "de.txt"\r\nbudget = "laal_s<3"\r\n'
        b"quiet_s = 2\r\n[set]\r\nrate = 24000"
    )
    assert settings_file.read(path, MEASURING) == {
        "system": [str(tmp_path / "acme.toml")],
        "source": "mic:2",
        "ref_file": tmp_path / "de.txt",
        "budgets": ["laal_s<3"],
        "quiet_s": 2,
        "options": {"rate": 24_000},
    }


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("langs = 'de'", "Did you mean lang"),
        ("system = 3", "text in quotes"),
        ("quiet-s = 1\nquiet_s = 2", "twice"),
        ("lang = de", "not valid TOML.*Put the value in quotes"),
        ("lang = 'de'\nparallel = 1,2", "line 2.*Put the value in quotes"),
        ("lang =\u00a0'de'", "no-break space"),
        ("lang = “de”", "curly quotes"),
        ('source = "C:\\data\\set.csv"', "backslashes in single quotes"),
        ("parallel = '1;2'", "a.toml: --parallel cannot be '1;2'"),
    ],
)
def test_a_wrong_settings_file_says_why(tmp_path, text, words):
    (tmp_path / "a.toml").write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match=words):
        settings_file.read(tmp_path / "a.toml", MEASURING)


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ("score x --lang en --lang de", "--lang is given more than once"),
        ("run x -o a --output=b", "-o/--output is given more than once"),
        ("score x --word-lag --no-word-lag", "--word-lag/--no-word-lag is given"),
        ("listening-test x -o a --seed 1 --seed 2", "--seed is given"),
        ("serve echo --delay-s nan --port 0 --port 1", "--port is given"),
        ("run x --set rate=8000 --set rate=16000", "--set gives rate more than once"),
        ("run x --set headers.A=1 --set headers.A=2", "--set gives headers.A more than once"),
        ("run x --set session.a=1 --set session={}", "--set gives session.a, and also the whole"),
    ],
)
def test_two_values_for_one_option_are_refused(typed, words):
    with pytest.raises(InputError, match=words):
        CliRunner().invoke(app, typed.split(), catch_exceptions=False)


def test_one_value_may_be_given_twice_and_an_option_that_repeats_takes_several():
    typed = "--lang de --lang de --quiet-s 2 --quiet-s=2 -v -v --budget a --budget b".split()  # noqa: SIM905
    given = typer.main.get_command(app).commands["run"].make_context("run", typed).params
    assert (given["lang"], given["quiet_s"], list(given["budgets"])) == ("de", 2, ["a", "b"])


@pytest.mark.parametrize(
    ("as_typed", "in_toml"),
    [
        ('parallel = "1,2"', "parallel = [1, 2]"),
        ('parallel = "64,"', "parallel = [64]"),
        ('parallel = "4"', "parallel = 4"),
        ('set = ["rate=8000", "headers.A=b"]', '[set]\nrate = "8000"\nheaders.A = "b"'),
        ('set = "rate=8000"', 'set.rate = "8000"'),
        ('[set]\n"headers.A" = "b"', '[set]\nheaders.A = "b"'),
        ("no-word-lag = true", "word_lag = false"),
        ('--lang = "de"', 'lang = "de"'),
        ('listen = "false"\njson = "true"', "listen = false\njson = true"),
        ("output = 2024", 'output = "2024"'),
    ],
)
def test_a_settings_file_takes_values_as_the_command_line_does(tmp_path, as_typed, in_toml):
    def read(text):
        (tmp_path / "a.toml").write_text(text)
        return settings_file.read(tmp_path / "a.toml", MEASURING)

    assert read(as_typed) == read(in_toml)
