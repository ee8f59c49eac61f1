"""Which commit of a model is used, what is left in the user's cache, and files that have been damaged."""

import hashlib
import json
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import constants, hf_api, hf_hub_download

import live_monitor
from live_monitor.cli import doctor
from live_monitor.comparison import compare
from live_monitor.errors import ModelError
from live_monitor.models import converted, hub, parakeet_files, pytorch, whisper_files
from live_monitor.models.pytorch import steps_of
from live_monitor.quality.comet_environment import hub_variables
from live_monitor.settings import Settings
from live_monitor.speech import ctc
from testkit.recordings import write_recording
from testkit.results import clip, result_of
from testkit.speech import streamed

TINY, OTHER = "openai/whisper-tiny", "some/model"
OLD, NEW = "a" * 40, "b" * 40


class Hub(BaseHTTPRequestHandler):
    """Serves any repository at any commit. A file that is not in `files` holds its name and its commit."""

    def do_HEAD(self):
        server, parts = self.server, self.path.partition("?")[0].split("/")
        server.asked.append(self.path)
        commit = server.main if parts[1] == "api" or parts[4] == "main" else parts[4]
        name = "/".join(parts[5:])
        body = json.dumps({"id": OTHER, "sha": commit, "name": name}).encode()
        if server.files is not None and parts[1] != "api":
            body = server.files.get(name)
        self.send_response(403 if server.down else 404 if body is None else 200)
        self.send_header("X-Repo-Commit", commit)
        if body is None:
            self.send_header("X-Error-Code", "EntryNotFound")
        self.send_header("ETag", hashlib.sha256(body := body or b"").hexdigest())
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        return body

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    """With empty caches."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.asked, server.main, server.files, server.down = [], OLD, None, False
        url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("LIVE_MONITOR_CACHE", str(tmp_path / "models"))
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "ENDPOINT", url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", url + "/{repo_id}/resolve/{revision}/{filename}")
        monkeypatch.setattr(hf_api.api, "endpoint", url)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def copy_weights(fetch, folder):
    shutil.copyfile(fetch("config.json"), folder / "config.json")
    shutil.copyfile(fetch("model.safetensors"), folder / "model.bin")


def make(repository=TINY):
    return converted.ensure(copy_weights, repository, whisper_files.converted_folder(repository))


def commit_of(path):
    return json.loads(path.read_bytes())["sha"]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def truncate(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def change_a_byte(path):
    path.write_bytes(path.read_bytes()[:-1] + b"!")


def models_check():
    return next(check for check in doctor.checks() if check.name == "models")


def test_what_a_default_run_loads_is_pinned():
    settings = Settings()
    heard_by = [parakeet_files.REPOSITORY, "openai/whisper-base", "openai/whisper-small"]
    assert {*heard_by, settings.link_model, settings.embedding_model, ctc.ENGLISH_MODEL} <= hub.COMMITS.keys()


def test_a_pinned_model_is_used_whatever_main_is_and_the_users_cache_keeps_all_it_had(server, tmp_path):
    hf_hub_download(TINY, "config.json")
    before, server.main = contents(tmp_path / "hub"), NEW
    assert commit_of(make() / "model.bin") == commit_of(make() / "config.json") == hub.COMMITS[TINY]
    assert hub.main_revision(TINY) == OLD and before.items() <= contents(tmp_path / "hub").items()


def test_any_other_model_stays_at_the_commit_of_its_first_use(server, tmp_path):
    hub.download(OTHER, "config.json")
    key, server.main = hub.identity(OTHER), NEW
    assert not list(tmp_path.glob("hub/*/refs/*"))
    hf_hub_download(OTHER, "config.json")
    assert commit_of(hub.download(OTHER, "tokenizer.json")) == OLD and hub.main_revision(OTHER) == NEW
    assert hub.signed("speaker", OTHER) == {"speaker-rev": OLD[:12]} and OLD in key


def test_a_new_pin_makes_the_model_again(server, monkeypatch):
    make()
    before = whisper_files.identity("tiny")
    monkeypatch.setitem(hub.COMMITS, TINY, NEW)
    assert commit_of(make() / "model.bin") == whisper_files.revision("tiny") == NEW
    assert whisper_files.identity("tiny") != before


def test_a_cached_model_asks_nothing_even_about_files_that_it_never_had(server):
    server.files = {"config.json": b"{}", "tokenizer.json": b"[]", "vocabulary.txt": b"a", "model.bin": b"weights"}
    for name in server.files:
        hf_hub_download(OTHER, name)
    assert steps_of(OTHER) is None
    server.asked.clear()
    assert (whisper_files.model_folder(OTHER) / "model.bin").read_bytes() == b"weights" and steps_of(OTHER) is None
    assert server.asked == []


@pytest.mark.torch
def test_transformers_fetches_by_commit_and_only_once(server, tmp_path):
    server.files = {"config.json": b'{"model_type": "bert", "vocab_size": 7}'}
    pytorch.pretrained("AutoConfig", TINY)
    assert all(hub.COMMITS[TINY] in path for path in server.asked) and not list(tmp_path.glob("hub/*/refs/*"))
    server.asked.clear()
    assert pytorch.pretrained("AutoConfig", TINY).vocab_size == 7 and server.asked == []
    truncate(hub.cached(TINY, "config.json"))
    with pytest.raises(ModelError, match=r"config\.json is damaged"):
        pytorch.pretrained("AutoConfig", TINY)


def test_comet_reads_the_users_cache_offline_or_else_has_one_of_its_own(server, tmp_path):
    (tmp_path / "hparams.yaml").write_text(f"pretrained_model: {OTHER}")
    checkpoint = tmp_path / "checkpoints/model.ckpt"
    assert hub_variables(checkpoint) == {"HF_HUB_CACHE": str(tmp_path / "models/comet-encoders")}
    for name in ("config.json", "tokenizer.json"):
        hf_hub_download(OTHER, name)
    assert hub_variables(checkpoint) == {"HF_HUB_CACHE": str(tmp_path / "hub"), "HF_HUB_OFFLINE": "1"}


@pytest.mark.parametrize("name", ["model.bin", "config.json"])
@pytest.mark.parametrize("damage", [truncate, change_a_byte, lambda path: path.unlink()])
def test_a_damaged_model_is_found_and_made_again(server, name, damage):
    whole = contents(folder := make())
    damage(folder / name)
    assert (check := models_check()).state == "FAILED" and str(folder / name) in check.found
    server.down = True
    with pytest.raises(ModelError, match=f"{name} (is damaged|cannot be read).*could not be made again"):
        make()
    server.down = False
    assert contents(make()) == whole and models_check().state != "FAILED"


def test_a_damaged_file_in_the_users_cache_is_named_and_left_for_them_to_delete(server):
    change_a_byte(blob := hub.download(OTHER, "voices/one.onnx").resolve())
    assert (check := models_check()).state == "FAILED" and f"Delete {blob}" in check.found
    with pytest.raises(ModelError, match=r"one\.onnx is damaged"):
        hub.download(OTHER, "voices/one.onnx")
    blob.unlink()
    assert commit_of(hub.download(OTHER, "voices/one.onnx")) == OLD


@pytest.mark.parametrize("in_hub_cache", [False, True])
def test_weights_outlive_their_conversion_only_in_the_users_own_cache(server, tmp_path, in_hub_cache):
    def fails(fetch, folder):
        copy_weights(fetch, folder)
        raise OSError(28, "No space left on device")

    if in_hub_cache:
        hf_hub_download(OTHER, "model.safetensors")
    with pytest.raises(ModelError, match="No space left"):
        converted.ensure(fails, OTHER, target := tmp_path / "models/int8")
    assert not target.exists()
    for each in (copy_weights, fails):  # the second finds it done
        converted.ensure(each, OTHER, target)
    assert list(tmp_path.rglob("model.safetensors")) == [hub.cached(OTHER, "model.safetensors")] * in_hub_cache


@pytest.fixture(scope="module")
def tiny():
    return whisper_files.model_folder("tiny")


@pytest.fixture
def unsealed(tiny, server):
    """As 0.1.0 left it."""
    return shutil.copytree(tiny, whisper_files.converted_folder("tiny"), ignore=lambda *_: [converted.SEAL_FILE])


@pytest.mark.slow
@pytest.mark.parametrize("came_from_here", [False, True])
def test_a_model_of_the_first_release_is_kept(unsealed, server, came_from_here):
    if came_from_here:
        server.main = hub.COMMITS[TINY]
        hf_hub_download(TINY, "config.json")
        server.asked.clear()
    assert whisper_files.model_folder("tiny") == unsealed and server.asked == []
    change_a_byte(unsealed / "model.bin")
    assert "contents have changed" in whisper_files.fault("tiny")


@pytest.mark.slow
def test_unless_it_is_of_another_commit(unsealed):
    hf_hub_download(TINY, "config.json")
    assert f"made of commit {OLD[:12]}" in whisper_files.fault("tiny")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["model.bin", "tokenizer.json"])
def test_or_was_cut_short(unsealed, name):
    truncate(unsealed / name)
    assert (check := models_check()).state == "FAILED" and f"{name} is damaged" in check.found


@pytest.mark.slow
def test_a_score_is_signed_with_the_commits_of_its_models(tmp_path, source):
    write_recording(tmp_path / "talk", source, streamed(source, 1))
    signature = live_monitor.score(tmp_path, asr="tiny").signature.split("|")
    assert {"asr:tiny", "asr-rev:169d4a4341b3", "links-rev:e8f8c211226b"} <= set(signature)


@pytest.mark.parametrize(("baseline", "warned"), [({}, False), ({"asr-rev": OLD}, False), ({"asr-rev": NEW}, True)])
def test_runs_differ_in_a_commit_only_if_both_state_one(baseline, warned):
    runs = [result_of([clip("a", signature=signature)]) for signature in (baseline, {"asr-rev": OLD})]
    assert any("asr-rev" in warning for warning in compare(runs, ["before", "now"]).warnings) == warned
