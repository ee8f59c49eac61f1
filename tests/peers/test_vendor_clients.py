"""Each vendor's own client against the mock that our adapter is tested on, and our messages against its schema."""

import ipaddress
import json
import ssl
import subprocess
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from live_monitor_adapters.base import Languages
from live_monitor_adapters.registry import choose
from live_monitor_adapters.services.azure import context_for
from testkit.azure_service import Azure
from testkit.command import program
from testkit.http_services import CLIENT_SECRET, Rtc, serving_http
from testkit.servers import serving
from testkit.services import KEY
from testkit.speech import Script, silence
from testkit.systems import GRADIUM_VOICE, KEYS, WEBSOCKET, serving_service
from tests.peers.conftest import PROGRAMS

AUDIO = bytes(range(255, -1, -1)) * 10


def client(*arguments, stdin=None):
    command = [program("vendors", "python"), PROGRAMS / "vendor_clients.py", *arguments]
    return json.loads(
        subprocess.run(command, input=stdin, stdout=subprocess.PIPE, text=True, check=True, timeout=120).stdout
    )


def self_signed(path):
    """Google's client insists on TLS."""
    key, name, now = (
        ec.generate_private_key(ec.SECP256R1()),
        x509.Name.from_rfc4514_string("CN=mock"),
        datetime.now(UTC),
    )
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
    address = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    certificate, pem = builder.add_extension(address, False).sign(key, hashes.SHA256()), serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(private + certificate.public_bytes(pem))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path)
    return context


@pytest.mark.parametrize("vendor", ["openai", "gemini", "qwen", "palabra", "gradium"])
def test_the_vendor_s_client_passes_against_our_mock(vendor, tmp_path):
    mock = WEBSOCKET[vendor](Script(((0.3, AUDIO), (0.4, "Guten Morgen"))))
    certificate = [tmp_path / "mock.pem"] if vendor == "gemini" else []
    with serving(mock, process_request=mock.check_key, ssl=self_signed(*certificate) if certificate else None) as url:
        heard = client(vendor, url, KEY, *certificate)
    assert (mock.faults, mock.language, mock.pcm.hex()) == ([], "de", heard["sent"])
    assert (heard["audio"], heard["text"]) == (AUDIO.hex(), "Guten Morgen")


@pytest.mark.parametrize("older", [False, True])
@pytest.mark.parametrize("source", ["en-US", None], ids=["translation", "interpreter"])
def test_microsoft_s_client_passes_against_our_mock_and_asks_for_what_we_do(source, older):
    with serving_service(mock := Azure(Script(((0.3, AUDIO), (0.4, "Guten Morgen"))), older)) as url:
        heard = client("azure", url, KEY, *filter(None, [source]))
    assert (mock.faults, mock.pcm.hex(), heard["audio"]) == ([], heard["sent"], AUDIO.hex())
    assert heard["text"] == "Guten Morgen maybe | Guten Morgen"
    assert mock.context == context_for(Languages("de", source), "de-DE-KatjaNeural")


def test_soniox_s_client_passes_against_our_mock():
    with serving_service(mock := WEBSOCKET["soniox"](Script(((0.3, "Guten Morgen"),)))) as url:
        heard = client("soniox", url, KEY)
    assert (mock.faults, mock.language, mock.pcm.hex()) == ([], "de", heard["sent"])
    assert heard["text"] == "Guten Morgen maybe | Guten Morgen"


@pytest.mark.parametrize("source", ["en", None])
@pytest.mark.parametrize(("vendor", "options"), [("soniox", None), ("gradium", GRADIUM_VOICE)])
def test_the_vendor_s_schema_has_every_field_of_a_profile_s_greeting(vendor, options, source, vendor_keys):
    [greeting] = choose("ws://127.0.0.1:1", vendor, options, Languages("de", source)).wire().greeting()
    assert client(f"check-{vendor}", stdin=f"[{greeting}]") == 1


def test_openai_s_client_gets_a_secret_from_our_mock():
    with serving_http(mock := Rtc()) as url:
        assert (client("openai-secret", url, KEY)["text"], mock.language) == (CLIENT_SECRET, "de")


@pytest.mark.parametrize("vendor", ["openai", "gemini"])
def test_the_vendor_s_schema_accepts_our_messages(vendor, measure, monkeypatch):
    for name, key in KEYS.items():
        monkeypatch.setenv(name, key)
    with serving_service(mock := WEBSOCKET[vendor]()) as url:
        assert measure(url, vendor, silence(1), lang="de", quiet_s=0).ended_by == "quiet"
    assert client(f"check-{vendor}", stdin=json.dumps(mock.sent_to_us)) == len(mock.sent_to_us) > 5
