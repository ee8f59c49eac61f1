"""A real Prometheus on 127.0.0.1, which scrapes one target and evaluates the example rules."""

import contextlib
import json
import re
import shutil
import subprocess
import time
import urllib.error
import urllib.request
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import pytest
import yaml

RULES = Path(__file__).parent.parent / "docs/prometheus-rules.yml"
INSTALLED = bool(shutil.which("prometheus") and shutil.which("promtool"))
needs_prometheus = pytest.mark.skipif(not INSTALLED, reason="prometheus and promtool are not installed")


@contextlib.contextmanager
def scraping(metrics_url, folder):
    """Gives a function that waits until a query has an answer, and returns its samples as (labels, value)."""
    target = {"job_name": "live-monitor", "static_configs": [{"targets": [urlsplit(metrics_url).netloc]}]}
    intervals = {"scrape_interval": "1s", "evaluation_interval": "1s"}
    config, log = folder / "prometheus.yml", folder / "prometheus.log"
    config.write_text(yaml.safe_dump({"global": intervals, "rule_files": [str(RULES)], "scrape_configs": [target]}))
    options = [f"--config.file={config}", f"--storage.tsdb.path={folder / 'tsdb'}", "--web.listen-address=127.0.0.1:0"]

    def ask(query):
        deadline_s = time.monotonic() + 90
        while time.monotonic() < deadline_s and server.poll() is None:
            if address := re.search(r'msg="Listening on" address=(\S+)', log.read_text()):
                url = f"http://{address[1]}/api/v1/query?{urlencode({'query': query})}"
                with contextlib.suppress(urllib.error.HTTPError), urllib.request.urlopen(url) as response:
                    if found := json.load(response)["data"]["result"]:
                        return [(each["metric"], float(each["value"][1])) for each in found]
            time.sleep(0.3)
        raise AssertionError(f"no answer to {query}\n{log.read_text()}")

    with log.open("w") as file, subprocess.Popen(["prometheus", *options], stderr=file) as server:
        try:
            yield ask
        finally:
            server.kill()
