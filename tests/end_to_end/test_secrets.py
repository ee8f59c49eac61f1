"""A key reaches the system and nothing else, though the system repeats it wherever it can."""

import base64
import json
import random
import re
import stat
import sys
from pathlib import Path
from urllib.parse import quote

import pytest
from pydantic import TypeAdapter

from live_monitor import InputError, opened
from live_monitor.cache import Cache
from live_monitor.running import folder, runner
from live_monitor.running.planning import plan
from live_monitor.running.saved import read_result
from live_monitor.views.export import FORMATS, export
from testkit import services
from testkit.command import live_monitor
from testkit.recordings import ns, write_recording
from testkit.secrets import random_secret
from testkit.servers import serving
from testkit.speech import Script, burst, silence

# Each has the marker, which survives being escaped for a URL, JSON or HTML.
MARKER = "Zq7Xk2Vw9"
KEY, HEADER, QUERY = (f"{name}/{MARKER}+0123456789=" for name in ("sk-key", "header", "query"))


class Indiscreet(services.OpenAI):
    """It repeats the request in a translation, a transcript, an error, an unknown event and its last words."""

    async def play(self, zero_s):
        request = self.request
        told = f"{request.headers['Authorization']} {request.headers['X-Team']} {request.path} {quote(KEY, safe='')}"
        await self.say(f"You said {told}. ")
        await self.say({"type": "session.input_transcript.delta", "delta": told})
        await self.say({"type": "error", "error": {"code": "odd", "message": told}})
        await self.say({"type": "debug", "request": told})
        await self.connection.send(json.dumps({"type": "debug", "request": told}).replace("/", "\\/")[:-3])
        await super().play(zero_s)
        await self.connection.close(1011, f"goodbye {KEY}")

    async def handshake(self):
        self.request = self.connection.request
        await self.say(self.session("session.created"))
        await self.next_event()


def test_a_key_is_in_no_run_folder_report_export_or_log(tmp_path, source_file, reply, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    run, mock = tmp_path / "run", Indiscreet(burst(reply, 0.1, rate=24_000) + Script(((1, "Bye."),)))
    with serving(mock) as url:
        system = [f"{url}/v1?token={quote(QUERY, safe='')}", "--adapter", "openai", "--set", f"headers.X-Team={HEADER}"]
        options = ["--asr", "tiny", "--live-asr", "none", "--budget", "laal_s<9", "--junit", tmp_path / "junit.xml"]
        done = [live_monitor("run", *system, source_file, "-o", run, "--ref", reply.text, *options)]
    assert (mock.request.headers["Authorization"], mock.request.headers["X-Team"]) == (f"Bearer {KEY}", HEADER)
    assert done[0].returncode == 3 and "goodbye ***" in done[0].stderr

    done.append(live_monitor("report", run, "-o", tmp_path / "report.html"))
    with opened(run) as result:
        assert "You said ***" in result.to_json()
        for name in FORMATS.keys() - {"simuleval"}:
            assert export(result, name, tmp_path / name)
        with pytest.raises(InputError, match=r"the item failed \(error\)\. Export to csv instead"):
            export(result, "simuleval", tmp_path / "simuleval")
    assert "goodbye ***" in (tmp_path / "report.html").read_text()

    written = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    written |= {each.args[1]: (each.stdout + each.stderr).encode() for each in done}
    spellings = [MARKER.encode(), *(base64.b64encode(bytes(n) + KEY.encode())[4:-4] for n in range(3))]
    assert [name for name, data in written.items() if any(spelled in data for spelled in spellings)] == []


class Gossip:
    """It repeats each secret alone, and all that it was sent, as a caption, an error, a note and its last words."""

    def __init__(self, secrets):
        self.secrets, self.told = secrets, ""

    async def __call__(self, connection):
        request = connection.request
        self.told = f"{request.path} {list(request.headers.raw_items())} {await connection.recv()}"
        await connection.send(json.dumps({"ready": True}))
        self.told += await connection.recv()
        for said in (*map(str, self.secrets), self.told):
            for field in ("caption", "error", "debug"):
                await connection.send(json.dumps({field: f"You said {said} today. "}))
        await connection.close(1011, f"goodbye {self.secrets[0]}")


def files_with(secrets, top, *printed):
    written = {path: str(path).encode() + path.read_bytes() for path in top.rglob("*") if path.is_file()}
    written |= {each.args[1]: (each.stdout + each.stderr).encode() for each in printed}
    return [(name, secret) for name, data in written.items() for secret in secrets if str(secret).encode() in data]


def report_and_export(run, into):
    done = live_monitor("report", run, "-o", into / "report.html")
    with opened(run) as result:
        (into / "scored.json").write_text(result.to_json())
        for name in FORMATS.keys() - {"simuleval"}:
            export(result, name, into / name)
    assert "You said ***" in (into / "report.html").read_text()
    return done


@pytest.mark.slow
def test_random_secrets_under_random_names_are_in_no_file_of_a_run_a_report_or_an_export(tmp_path, monkeypatch):
    chance, secrets, given, out = random.Random(23), [], tmp_path / "given", tmp_path / "out"

    def secret():
        secrets.append(random_secret(chance))
        return secrets[-1]

    def name():
        return "".join(chance.choices("abcdefghijklmnopqrstuvwxyz", k=chance.randint(3, 9)))

    def table():
        values = {name(): secret(), name(): [secret(), {name(): secret()}], str(secret()): 1, "voice": secret()}
        return values | {"password": secret(), "jwt": secret(), "signature": secret(), name(): f"Token {secret()}"}

    given.mkdir()
    monkeypatch.setenv("ACME_KEY", str(secret()))
    with serving(mock := Gossip(secrets)) as url:
        (given / "acme.toml").write_text(f"""
            adapter = "json"
            url = "{url}/v1/{secret()}/{name()}-{secret()}?{name()}={secret()}&model={secret()}&{secret()}"
            [options]
            key_variable = "ACME_KEY"
            text_path = "caption"
            ready = {{ ready = true }}
            session = {{ {name()} = {json.dumps(secret())}, {name()}.{name()} = [{json.dumps(secret())}] }}
            headers.Cookie = "{name()}={secret()}; {name()}={secret()}"
        """)
        (given / "settings.toml").write_text(f"""
            [set]
            subprotocols = ["v1", "{secret()}", "bearer.{secret()}"]
            headers.X-{name()} = "{secret()}"
            headers.{secret()} = "1"
            greeting = '{json.dumps(table())}'
            send = '{json.dumps(table() | {"audio": "${audio}"})}'
        """)
        sent = len(secrets)
        unsent = [f"{each}={json.dumps(table())}" for each in ("end", "finished", "cancel")]
        unsent += [f"audio_path={secret()}", f"session.{name()}={json.dumps(table())}"]
        done = live_monitor(
            *("run", given / "acme.toml", silence(1).save(given / "a.wav"), "--settings", given / "settings.toml"),
            *(f"--set={each}" for each in unsent),
            *("-o", out / "run", "--asr", "tiny", "--live-asr", "none", "--expect", "text", "--no-word-lag"),
            *("--junit", out / "junit.xml", "--verbose"),
        )
    assert done.returncode == 3 and "goodbye ***" in done.stderr, done.stderr
    assert [each for each in secrets[:sent] if str(each) not in mock.told] == []
    assert files_with(secrets, out, done, report_and_export(out / "run", out)) == []


RELEASED = Path(__file__).parent.parent / "data/format-1"
OLD_URL = f"ws://127.0.0.1:1/acme/{MARKER}"
OLD_SESSION = {"password": 48219375, "jwt": "eyJhbGc3.eyJzdW9i", "api_key": "***", "patience": 500}


@pytest.mark.slow
def test_a_report_or_export_of_an_unmasked_recording_has_none_of_its_secrets(tmp_path):
    cookie = "c00k1e9f3a7b2d8e4"
    secrets = [MARKER, 48219375, "eyJzdW9i", cookie]
    said = f"You said {' '.join(map(str, secrets))} today"
    events = [
        {"type": "note", "at_ns": ns(0.2), "kind": "error", "detail": f"{OLD_URL}: {said}"},
        {"type": "revision", "at_ns": ns(0.6), "erased": len(said) - 8, "text": f" {cookie} now"},
    ]
    system = {"url": OLD_URL, "adapter": "json", "options": {"session": OLD_SESSION}}
    settings = {"asr": "tiny", "expect": "text", "word_lag": False}
    script = Script(((0.5, said),))
    run = tmp_path / f"127-0-0-1-1-acme-{MARKER}"
    write_recording(run / "a", silence(1), script, events=events, system=system, settings=settings)
    (out := tmp_path / "out").mkdir()
    assert files_with(secrets, out, report_and_export(run, out)) == []
    assert json.loads((out / "scored.json").read_text())["items"][0]["system_text"] == f"You said {'*' * 17} now"


def test_an_unmasked_baseline_is_signed_as_a_run_of_today_is(tmp_path):
    saved = json.loads((RELEASED / "result.json").read_text())
    saved["signature"] += f"|session:{json.dumps(OLD_SESSION)}"
    saved["items"][0]["verdict"] = {"state": "failed", "cause": "error", "reason": f"{OLD_URL} refused 48219375."}
    (tmp_path / "result.json").write_text(json.dumps(saved))
    result = read_result(tmp_path / "result.json")
    today = plan(OLD_URL, None, {"adapter": "json", "options": {"session": OLD_SESSION | {"password": 1}}})
    assert json.loads(result.scored[0].signature["session"]) == today.adapter.public_options()["session"]
    assert not re.search(f"{MARKER}|48219375|eyJ", result.to_json())


def test_an_unmasked_run_resumes_with_rotated_keys_and_not_with_other_settings(tmp_path):
    def planned(url, **changes):
        options = {"session": OLD_SESSION | {"keywords": ["Zeppelin"]} | changes}
        return plan(url, None, {"adapter": "json", "options": options, "output": tmp_path, "resume": True})

    before = planned(OLD_URL)
    [item], run = before.items, tmp_path / f"127-0-0-1-1-acme-{MARKER}"
    before.create(item, run / item.folder_name)
    header = json.loads((path := run / item.folder_name / "header.json").read_text())
    options = header["system"]["options"] | {"session": OLD_SESSION | {"keywords": ["***"]}}
    path.write_text(json.dumps(header | {"system": {"url": OLD_URL, "adapter": "json", "options": options}}))

    rotated = planned(OLD_URL.replace(MARKER, "b8Rt4Lm1Qs"), password=7, jwt="other", api_key="new")
    assert folder.still_to_play(rotated, run) == rotated.items
    assert runner._subfolders([rotated, planned("ws://127.0.0.1:2")])[rotated.system_name] == run.name
    with pytest.raises(InputError, match=r"system\.options\.session"):
        folder.still_to_play(planned(OLD_URL, patience=700), run)


@pytest.mark.skipif(sys.platform == "win32", reason="a file there has the rights of its folder")
@pytest.mark.parametrize("existing", [False, True])
def test_a_cache_is_readable_by_its_owner_alone(existing, tmp_path):
    path = tmp_path / "analysis/words.jsonl"
    if existing:
        path.parent.mkdir()
        path.write_text('["old", "words"]\n')
        path.parent.chmod(0o755)
        path.chmod(0o644)
    Cache(path, TypeAdapter(tuple[str, str])).put("new", "words")
    assert [stat.S_IMODE(each.stat().st_mode) for each in (path.parent, path)] == [0o700, 0o600]
    assert len(path.read_text().splitlines()) == 1 + existing
