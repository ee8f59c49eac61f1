"""Chat services' incoming webhooks, for `serving_http`. Each refuses what its maker's docs say that it refuses.

Slack: "Sending messages using incoming webhooks" and "Formatting text". Discord: "Execute Webhook". Google Chat:
`spaces.messages.create` and "Format messages". Teams: "Send Adaptive Cards using an Incoming Webhook".
"""

import html
import json
import re

from aiohttp import web


class Refused(Exception):
    pass


def require(condition, why):
    if not condition:
        raise Refused(why)


class Chat:
    """`shown` is what the channel reads, and `obeyed` each mention or disguised link that it acted on."""

    def __init__(self):
        self.shown, self.obeyed, self.refusals = [], [], []

    def routes(self):
        return [web.post("/{path:.*}", self._take)]

    async def close(self):
        pass

    async def _take(self, request):
        try:
            require(request.content_type == "application/json", "not JSON")
            self.shown.append(self.post(await request.json()))
        except (Refused, LookupError) as refusal:
            self.refusals.append(repr(refusal))
            return web.Response(status=400)
        return web.Response(status=self.status)


class Slack(Chat):
    """Services that copy its webhook also act on a bare @all."""

    address, status = "https://hooks.slack.com/services/T0/B0/key", 200

    def post(self, body):
        require(0 < len(body["text"]) <= 40_000, "no_text, or it would be cut")
        self.obeyed += re.findall(r"<[^<>]*>|@\w+", body["text"])
        return html.unescape(body["text"])


class Discord(Chat):
    address, status = "https://discord.com/api/webhooks/1/key", 204

    def post(self, body):
        require(0 < len((content := body["content"]).encode("utf-16-le")) // 2 <= 2000, "content: 1 to 2000 long")
        require(not body.get("flags", 0) & ~(1 << 2 | 1 << 12 | 1 << 15), "flags that a webhook may not set")
        if body.get("allowed_mentions", {"parse": ["users"]}).get("parse"):
            self.obeyed += re.findall(r"@everyone|@here|<@[!&]?\d+>", content)
        self.obeyed += re.findall(r"\[.*?\]\(http", re.sub(r"\\\W", "", content))
        return re.sub(r"\\([\W_])", r"\1", content)


class GoogleChat(Chat):
    address, status = "https://chat.googleapis.com/v1/spaces/A/messages?key=key&token=token", 200

    def post(self, body):
        require(body.keys() <= {"text", "cardsV2", "thread", "fallbackText"}, "Unknown name at 'message'")
        require(0 < len(body["text"].encode()) <= 32_000, "1 to 32,000 bytes")
        self.obeyed += re.findall(r"<users/.*?>|<chat-user.*?>|<http.*?\|.*?>", body["text"])
        return body["text"]


class Teams(Chat):
    address, status = "https://a.08.environment.api.powerplatform.com:443/workflows/1/triggers/manual/paths/invoke", 202

    def post(self, body):
        [attachment] = body["attachments"]
        card = attachment["content"]
        require(body["type"] == "message", "type must be message")
        require(attachment["contentType"] == "application/vnd.microsoft.card.adaptive", "not an Adaptive Card")
        require(card["type"] == "AdaptiveCard" and "1.2" <= card["version"] <= "1.5", "a version that it cannot show")
        require(len(json.dumps(card)) <= 28_000, "Request Entity too large")
        parts = [part for block in card["body"] for part in block.get("inlines", [block])]
        for part in parts:
            markdown = r"|\[.*?\]\(" if part["type"] == "TextBlock" else ""
            self.obeyed += re.findall(f"<at>{markdown}", part["text"])
        return " ".join(part["text"] for part in parts)
