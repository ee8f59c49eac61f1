"""What a webhook is sent. Chat services that refuse an alert's own JSON are known by the host of their address.

An alert may quote a system. Its words must never mention anyone, so every service's syntax for that is defused.
"""

import html
import re
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

from live_monitor.watching.watch_events import Alert

Body = dict[str, Any]

# Discord has the lowest limit, 2,000 characters, and an escape can make two of each.
LONGEST_TEXT = 1000
_SUPPRESS_EMBEDS = 1 << 2


def plain(alert: Alert) -> Body:
    """The alert's JSON. Slack, and what copies its webhooks, shows `text` and ignores the rest."""
    return alert.model_dump(mode="json") | {"text": html.escape(_text(alert), quote=False)}


def discord(alert: Alert) -> Body:
    content = re.sub(r"[\\*_~`|\[\]]", r"\\\g<0>", _without_tags(alert))
    return {"content": content, "allowed_mentions": {"parse": []}, "flags": _SUPPRESS_EMBEDS}


def google_chat(alert: Alert) -> Body:
    """It refuses any key that it does not know."""
    return {"text": _without_tags(alert)}


def teams(alert: Alert) -> Body:
    """An Adaptive Card, whose TextRun is never read as Markdown. Other workflows there may use the alert's keys."""
    colour = "Attention" if alert.state == "firing" else "Good"
    run = {"type": "TextRun", "text": _without_tags(alert), "color": colour}
    card = {"type": "AdaptiveCard", "version": "1.2", "body": [{"type": "RichTextBlock", "inlines": [run]}]}
    attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "contentUrl": None, "content": card}
    return plain(alert) | {"type": "message", "attachments": [attachment]}


_BY_DOMAIN = {
    "discord.com": discord,
    "discordapp.com": discord,
    "chat.googleapis.com": google_chat,
    "api.powerplatform.com": teams,
    "logic.azure.com": teams,
}


def body_for(url: str) -> Callable[[Alert], Body]:
    parts = urlsplit(url)
    if parts.path.rstrip("/").endswith("/slack"):  # Discord's copy of Slack's webhook
        return plain
    return next((body for domain, body in _BY_DOMAIN.items() if f".{parts.hostname}".endswith(f".{domain}")), plain)


def _text(alert: Alert) -> str:
    """One line. A long one loses its middle, since its end names the recording."""
    where = f"{alert.system} ({alert.output_name})" if alert.output_name else alert.system
    text = " ".join(f"{alert.state.upper()} {alert.alert} at {where}: {alert.message}".split())
    if len(text) > LONGEST_TEXT:
        text = f"{text[: LONGEST_TEXT // 2 - 1]}…{text[-LONGEST_TEXT // 2 :]}"
    return text.replace("@", "\N{FULLWIDTH COMMERCIAL AT}")


def _without_tags(alert: Alert) -> str:
    """Such as <users/all> and <at>, where there is no way to escape them. A budget's `<3` stays."""
    return re.sub(r"<(?!=?-?\d)", "\N{FULLWIDTH LESS-THAN SIGN}", _text(alert))
