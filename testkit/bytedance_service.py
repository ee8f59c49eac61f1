"""A mock of ByteDance's AST 2.0. It reads and writes protocol buffers by hand, apart from the adapter's library."""

from testkit.services import END, Service, ogg_pages

SUCCESS = 20_000_000


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def packed(fields):
    """By number: integers, strings, bytes and inner messages."""
    out = b""
    for number, value in fields.items():
        if isinstance(value, int):
            out += varint(number << 3) + varint(value)
        else:
            data = packed(value) if isinstance(value, dict) else value.encode() if isinstance(value, str) else value
            out += varint(number << 3 | 2) + varint(len(data)) + data
    return out


def unpacked(data):
    """By number: integers and bytes."""
    fields, rest = {}, iter(data)

    def number(first):
        return first if first < 128 else first & 127 | number(next(rest)) << 7

    for first in rest:
        key, value = number(first), number(next(rest))
        assert key & 7 in (0, 2)
        fields[key >> 3] = bytes(next(rest) for _ in range(value)) if key & 7 else value
    return fields


def response(event, data=b"", text="", status=SUCCESS, words="OK"):
    return packed({1: {1: "session", 3: status, 4: words}, 2: event, 3: data, 4: text, 5: 1234})


class ByteDance(Service):
    """It speaks one sentence, in FFmpeg's Ogg. Each audio message of a script must be 20 ms."""

    def __init__(self, script=None, **options):
        super().__init__(script, **options)
        audio = [message for _, message in self.script.messages if isinstance(message, bytes)]
        self.headers, self.pages = ogg_pages(b"".join(audio)) if audio else (b"", [])
        self.session_id = None

    def key_of(self, request):
        headers = request.headers
        return headers.get("X-Api-Access-Key") if "X-Api-App-Key" in headers else headers.get("X-Api-Key")

    async def next_event(self):
        request = unpacked(await self.connection.recv())
        session_id = unpacked(request[1])[6]
        assert session_id == (self.session_id or session_id)
        self.session_id = session_id
        return request

    async def handshake(self):
        assert self.request.path == "/api/v4/ast/v2/translate"
        assert self.request.headers["X-Api-Resource-Id"] == "volc.service_type.10053"
        self.start = await self.next_event()
        settings = unpacked(self.start[6])
        assert (self.start[2], settings[1]) == (100, b"s2s")
        assert unpacked(self.start[4]) == {4: b"wav", 7: 16_000, 8: 16, 9: 1}
        assert unpacked(self.start[5]) == {4: b"ogg_opus", 7: 24_000}
        source, self.language = settings.get(2, b"").decode(), settings[3].decode()
        assert source or settings[6]
        assert len(self.language) == 2 and {"zh", "en"} & {source, self.language}

    async def say_ready(self):
        await self.say({"event": 150})

    async def read(self):
        if (request := await self.next_event())[2] == 102:
            return END
        assert request[2] == 200
        return unpacked(request[4])[14]

    async def say(self, message):
        """A dictionary gives the arguments of `response`."""
        if isinstance(message, str):
            frames = [response(653), response(654, text=message), response(654, text=" maybe"), self.text(message)]
        elif isinstance(message, bytes):
            frames = [response(350)] * bool(self.headers) + [self.audio(self.headers + self.pages.pop(0))]
            self.headers = b""
        else:
            frames = [response(**message)]
        for frame in frames:
            await self.connection.send(frame)

    def audio(self, ogg):
        return response(352, ogg)

    def text(self, text):
        return response(655, text=text)

    async def say_finished(self):
        for event in (351, 154, 152):
            await self.say({"event": event})
