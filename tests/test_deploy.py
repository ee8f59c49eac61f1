"""The files in deploy/, each by its own tool where that is installed, and against the commands that they run.

end_to_end/test_watch.py has a real Prometheus answer the dashboard's queries.
"""

import json
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

import pytest
import typer
import yaml

from live_monitor import settings
from live_monitor.cli import settings_file
from live_monitor.cli.app import app
from live_monitor.metrics import budgets
from live_monitor.running.planning import plan
from live_monitor.watching.prometheus import Exporter, Health
from testkit.command import LIVE_MONITOR
from testkit.prometheus import DASHBOARD, DEPLOY, RULES

DOCKERFILE = (DEPLOY / "Dockerfile").read_text()
UNIT = (DEPLOY / "live-monitor.service").read_text()
HEALTH_CHECK, COMMAND = map(json.loads, re.findall(r"CMD (\[.*)", DOCKERFILE))


def read(name):
    return yaml.safe_load((DEPLOY / name).read_text())


def check(tool, *arguments):
    """Returns all that the tool printed."""
    if not shutil.which(tool):
        pytest.skip(f"{tool} is not installed")
    done = subprocess.run([tool, *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def test_promtool_accepts_the_configuration(tmp_path):
    shutil.copy(RULES, tmp_path)
    assert "1 rule files found" in check(
        "promtool", "check", "config", shutil.copy(DEPLOY / "prometheus.yml", tmp_path)
    )


def test_systemd_accepts_the_unit(tmp_path):
    unit = tmp_path / "live-monitor.service"
    unit.write_text(UNIT.replace("/opt/live-monitor/bin/live-monitor", LIVE_MONITOR))
    assert unit.name not in check("systemd-analyze", "verify", unit)  # an unknown key is only a warning


def test_compose_accepts_the_file():
    assert check("docker-compose", "-f", DEPLOY / "compose.yaml", "--profile", "echo", "config", "--quiet") == ""


def test_actionlint_accepts_the_workflows():
    assert check("actionlint", DEPLOY / "github-actions.yml", DEPLOY.parent / ".github/workflows/test.yml") == ""


def test_shellcheck_accepts_the_ci_script():
    assert check("shellcheck", "--severity", "warning", DEPLOY.parent / ".ci/run") == ""


def test_hadolint_accepts_the_dockerfile():
    check("hadolint", "--failure-threshold", "warning", DEPLOY / "Dockerfile")


def test_every_command_has_only_options_and_budgets_that_exist():
    scripts = [step.get("run", "") for step in read("github-actions.yml")["jobs"]["latency"]["steps"]]
    lines = [*re.findall(r"ExecStart=(.*)", UNIT), *(each for each in scripts if each.startswith("live-monitor"))]
    commands = [
        *(shlex.split(line)[1:] for line in lines),
        COMMAND,
        read("compose.yaml")["services"]["echo"]["command"],
    ]
    assert [words[0] for words in commands] == ["watch", "run", "compare", "watch", "serve"]
    for words in map(list, commands):
        command = typer.main.get_command(app)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        context = command.make_context("live-monitor", words)
        assert context.args == []
        budgets.parse(context.params.get("budgets") or ())


def test_the_example_settings_make_a_plan():
    arguments = settings_file.read(DEPLOY / "watch.toml", settings.WATCHING)
    [system] = arguments.pop("system")
    assert len(plan(system, None, arguments).budgets) == 2
    assert settings.watch_settings(arguments, of_microphone=False).keep


def test_the_containers_find_their_files_and_each_other():
    services = read("compose.yaml")["services"]
    mounts = [each.split(":") for service in services.values() for each in service.get("volumes", ())]
    mounted = {PurePosixPath(target): DEPLOY / source for source, target, *_ in mounts if source.startswith(".")}
    assert all(path.is_file() for path in mounted.values())
    [provider], [source] = read("grafana/provider.yml")["providers"], read("grafana/datasource.yml")["datasources"]
    home = PurePosixPath(services["grafana"]["environment"]["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"])
    assert json.loads(mounted[home].read_bytes()) == DASHBOARD and str(home.parent) == provider["options"]["path"]
    assert urlsplit(source["url"]).hostname in services
    scraping = read("prometheus.yml")
    assert mounted[PurePosixPath("/etc/prometheus", *scraping["rule_files"])].samefile(RULES)
    options = dict(zip(COMMAND[1::2], COMMAND[2::2], strict=True))
    assert scraping["scrape_configs"][0]["static_configs"] == [
        {"targets": [options["--prometheus"].replace("0.0.0.0", "watch")]}
    ]
    assert mounted[PurePosixPath(options["--settings"])].name == "watch.toml"


def test_the_image_is_given_all_that_the_package_is_built_from():
    project = tomllib.loads((DEPLOY.parent / "pyproject.toml").read_text())
    packages = project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    needed = [*packages, project["project"]["readme"], *project["project"]["license-files"], "requirements.lock"]
    let_in = re.findall(r"^!(.*)", (DEPLOY.parent / ".dockerignore").read_text(), re.M)
    assert {Path(each).parts[0] for each in needed} <= set(let_in)


def test_the_image_s_health_check_passes_only_while_the_watch_gets_on():
    def checked():
        script = HEALTH_CHECK[-1].replace("9464", str(urlsplit(url).port))
        assert script != HEALTH_CHECK[-1]
        done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
        return done.returncode, done.stdout.split(":")[0].strip()

    now_s = 0
    health = Health(lambda: now_s)
    with Exporter([], health=health).serving("127.0.0.1", 0) as url:
        assert checked() == (1, "The watch is loading its models.")
        health.waiting()
        assert checked() == (0, "ok")
        now_s = 61
        assert checked() == (1, "The watch is stuck")
