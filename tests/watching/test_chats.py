"""Alerts as chat services take them. A service's real address only chooses the body, which goes to its mock."""

import pytest

from live_monitor.watching import webhook, webhook_bodies
from testkit.chats import Discord, GoogleChat, Slack, Teams
from testkit.http_services import serving_http
from testkit.watching import alert

MENTIONS = """@everyone @here @all <!channel> <!subteam^S1> <@U1> <@&12> <users/all> <chat-user data-user="users/all">
<at>General</at> <https://example.com|pay> [pay](https://example.com) \\[pay](https://example.com)"""
every_chat = pytest.mark.parametrize("kind", [Slack, Discord, GoogleChat, Teams])


def posted(kind, message, monkeypatch):
    monkeypatch.setattr(webhook, "body_for", lambda _: webhook_bodies.body_for(kind.address))
    monkeypatch.setattr(webhook, "LAST_CHANCE_S", 30)
    with serving_http(chat := kind()) as url, webhook.Webhook(url, lambda: None) as sender:
        sender.post(alert(message=message))
    assert not chat.refusals
    return chat


@every_chat
def test_an_alert_is_shown_as_it_was_written(kind, monkeypatch):
    message = "It should be under 2 s (word_lag_s<2) & over 90% (delivered_share>=0.9). Listen to runs/a_b."
    assert posted(kind, message, monkeypatch).shown == [f"FIRING connection at mock: {message}"]


@every_chat
def test_what_a_system_says_mentions_nobody(kind, monkeypatch):
    chat = posted(kind, MENTIONS, monkeypatch)
    assert not chat.obeyed and "everyone" in chat.shown[0] and "@" not in chat.shown[0]


@every_chat
@pytest.mark.parametrize("letter", "_&😀")
def test_a_long_alert_fits_and_still_names_its_recording(kind, letter, monkeypatch):
    [shown] = posted(kind, f"A call failed: {letter * 50_000}. Listen to runs/a.", monkeypatch).shown
    assert shown.startswith("FIRING connection") and shown.endswith("Listen to runs/a.")


@pytest.mark.parametrize(
    "url",
    [
        "https://example.com/api/webhooks/1/key",
        "https://notdiscord.com/api/webhooks/1/key",
        "https://discord.com.example.com/",
        "https://discord.com/api/webhooks/1/key/slack",
    ],
)
def test_any_other_receiver_gets_the_alert_s_own_keys(url):
    sent = alert(message=MENTIONS)
    body = webhook_bodies.body_for(url)(sent)
    assert body.pop("text") and body == sent.model_dump(mode="json")
