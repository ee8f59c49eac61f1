"""Scoring on a real Dask scheduler, with workers that are processes of their own."""

import contextlib
import shutil
import subprocess
import sys

import pytest

import live_monitor
from testkit.recordings import write_recording
from testkit.servers import refusing
from testkit.speech import burst, sentences

distributed = pytest.importorskip("distributed", reason="needs the cluster extra")
pytestmark = pytest.mark.slow


@pytest.fixture
def run(tmp_path, source):
    for index, reply in enumerate(sentences("john")[:6]):
        write_recording(tmp_path / f"run/{index}", source, burst(reply, 1), reference=reply.text, index=index)
    return tmp_path / "run"


def scored_here(run):
    for cache in run.glob("*/analysis"):
        shutil.rmtree(cache)
    return live_monitor.score(run, asr="tiny").to_json()


@contextlib.contextmanager
def worker(address):
    options = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--nthreads", "1", "--no-nanny"]
    command = [sys.executable, "-m", "distributed.cli.dask_worker", address, *options, "--no-dashboard"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


def test_scores_equal_local_ones_when_a_worker_is_killed(run):
    class Killer:
        def item_closed(self, item):
            first.kill()

    options = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=0, **options) as cluster:
        address = cluster.scheduler_address
        with worker(address) as first, worker(address):
            cluster.wait_for_workers(2, timeout=60)
            spread = live_monitor.score(run, asr="tiny", cluster=address, observer=Killer())
            assert first.poll() is not None
    assert spread.to_json() == scored_here(run)


def test_a_local_cluster_needs_no_setting_up(run):
    assert live_monitor.score(run, asr="tiny", cluster="local").to_json() == scored_here(run)


def test_a_scheduler_that_is_not_there_is_named(run, monkeypatch):
    monkeypatch.setattr("live_monitor.scoring.cluster.CONNECT_TIMEOUT_S", 1)
    with refusing() as url, pytest.raises(live_monitor.InputError, match=r"no Dask scheduler answers at tcp://127\."):
        live_monitor.score(run, cluster=url.replace("ws:", "tcp:"))
