"""What may be written of a system's options. A value is written only if it is known to be harmless.

Any other becomes `***`. If it may be a setting, two check digits follow, as in `***~42`, so that other settings give
another signature. They are the same on every machine, so anyone can try values against them. That is why there are
only two: over 100 of the 10,000 four-digit PINs share each pair, where a whole digest would single one out.

Guesses at what is a credential only ever take those digits away, so that a key can be rotated.
"""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from pydantic import JsonValue

MASK = "***"
CHANGING_NAME = r"audio|text|last|(?:frame|sequence|time_ms|ready\.[\w.-]+)(?::text)?"
"""Of a placeholder whose value may differ from one message of a call to the next."""
PLACEHOLDER = re.compile(rf"\$\{{(?:key|call_id|call_uuid|(?:source_)?(?:lang|lang_code|locale)|{CHANGING_NAME})\}}")

# A prime, so that round numbers seldom share a remainder.
_CHECKS = 97
_MASKED = re.compile(r"\*\*\*(~\d\d)?")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+")
_BETWEEN_WORDS = re.compile(r"[ \n._/:;,=*-]{0,3}")
_ICE_SERVER = re.compile(r"(stun|turns?):([\w.-]+|\[[0-9a-fA-F:]+\])(:\d{1,5})?(\?transport=(tcp|udp))?")
_ADDRESSES = {"stun": _ICE_SERVER, "turn": _ICE_SERVER, "ice_host": re.compile(r"[0-9.]+|[0-9a-f]*:[0-9a-f:.]+")}
_NO_SPELLING = re.compile(r"q(?!u)|x[bdgjkmnrvwz]|[bcdfgjkpqvwz]x|[^aeiouy]{9}")

Names = Sequence[str]
"""The names that lead to a value, the outermost first."""
Kind = Literal["credential", "term", "other"]
"""What those names say that it is."""
Withheld = tuple[str, Kind]


def _listed(text: str) -> frozenset[str]:
    return frozenset(text.split())


# The words that settings and addresses are made of. Text that has any other word in it may be a secret.
CREDENTIALS = _listed("""
    apikey auth authentication authorization bearer cookie credential credentials hmac jwt key keys nonce otp pass
    passcode passphrase passwd password pin pwd secret secrets sig signature token
""")
"""Whatever has one of these in its name is a credential, and no setting."""

QUANTITIES = _listed("""
    beam bitrate channels chunk count delay duration frames hz interval latency length level limit lookahead millis
    milliseconds ms padding penalty rate ratio s samples sec seconds secs size speed stride temperature tempo
    threshold timeout volume window
""")
"""A number whose name ends in one of these is a measure."""

CHOICES = _listed("deployment glossary model preset speaker voice")
"""What is named so can move a figure, even if its value is an id that looks like a key."""

TERMS = _listed("corpus glossary hot hotwords instructions keywords phrases prompt terminology terms vocabulary")
"""What is named so holds words that the system is meant to say."""

_SETTINGS = _listed("""
    access account action activity adaptive after agent agreement aggressive align alignment allow alternatives and
    answer app append assistant async attention audio auto automatic balanced base batch before beta bidi big binary
    bot buffer cache call calls cancel cancellation caption captions channel chat chunks clear client clone cloning
    close closed code codec commit complete completed compression confidence config configuration confirmation
    connect connected connection content context continuous conversation corpus coverage create created custom data
    debug decoder decoding default delta demo denoise description desired detect detection detector dev device
    diarization direct disable disabled done draft dropout dynamic eager eagerness early echo emit enable enabled
    encoder encoding end endpoint endpointing engine error errors event events extra false far fast female field
    filter final finish finished first fixed flush force formal formality format forwarding frame from full gain
    gateway gender generate generation greedy handling hello high history hold host hot id ids idle in inbound
    include includes incremental informal init initial input instructions interim interpret interpretation
    interpreter interrupt interruption interrupts is item items k keep keywords kind label lag lang language languages
    large last late latest left less list listen lite live local locale location long low main male manual max maximum
    media medium message messages meta metadata method metrics min mini minimum modalities modality mode models mono
    more name near neural new next no noise none normal null num number of off offer offset ok old on only open
    options outbound output overlap parameters params partial partials path pause payload per personal phrase phrases
    ping pipeline pitch playing policy prefer prefix preview pro prod production profanity profile project prompt
    protocol punctuate punctuation quality queue quick random raw read ready real realtime recognition recording
    reduction region replace request response result results resumption return right room run sample segment
    segmentation segments semantic send sensitivity sentence sentences sequence server service services session
    sessions set settings setup short sid silence simultaneous sliding slow small socket source speech splitter src
    stability stable staging standard start started state status step stereo stop stopped strategy stream streaming
    streams style subtitles synthesis system target task temp test text tgt the time timestamps tiny to tokens top
    track tracks transcribe transcript transcription translate translated translation translations translator
    transport trigger true turbo turn type universal unspecified update updated url use user utterance v vad value
    variable version voices wait warning when with word words write
    hints one original tentative way
""")
_PROTOCOLS_AND_PRODUCTS = _listed("""
    aac ai aiservices alaw alpha api application asr ast ava azure be deepl f flac flash gemini generative
    generativelanguage google gpt hibiki http https json le livetranslate llm mp mt mulaw multilingual ogg openai opus
    pcm qwen rtc sdp seamless st stt tcp tina tts udp ulaw vertex wav webm webrtc websocket whip whisper ws wss x
    aiplatform cloud gradium rt soniox 8000 16000 22050 24000 32000 44100 48000
""")
_LANGUAGES_AND_REGIONS = _listed("""
    ar br cn cs da de el en es eu fi fr gb hans hant he hi hu it ja jp ko kr mx nl pl pt ro ru sv th tr tw uk us vi zh
    arabic chinese dutch english french german italian japanese korean portuguese russian spanish
""")
PLAIN = QUANTITIES | CHOICES | TERMS | _SETTINGS | _PROTOCOLS_AND_PRODUCTS | _LANGUAGES_AND_REGIONS


def masked_options(options: Mapping[str, JsonValue]) -> dict[str, JsonValue]:
    """An adapter's options, whose own names are its author's. Masking them again changes nothing."""
    return {name: masked(value, [name]) for name, value in options.items()}


def masked(value: JsonValue, names: Names) -> JsonValue:
    if isinstance(value, list):
        return [masked(item, names) for item in value]
    if isinstance(value, dict):
        table: dict[str, list[JsonValue]] = {}
        for name, item in value.items():
            table.setdefault(masked_name(name), []).append(masked(item, [*names, name]))
        # Two names may have one mask.
        return {name: sorted(items, key=json.dumps) if items[1:] else items[0] for name, items in table.items()}
    return value if value is None or _is_harmless(value, names) else _mask(value, names)


def masked_name(name: str) -> str:
    return name if _MASKED.fullmatch(name) or is_plain(name, CREDENTIALS) else _mask(name, ())


def withheld(value: JsonValue, names: Names) -> Iterator[Withheld]:
    """Each name and value that `masked` takes out."""
    if isinstance(value, list):
        for item in value:
            yield from withheld(item, names)
    elif isinstance(value, dict):
        for name, item in value.items():
            if masked_name(name) != name:
                yield name, _kind(names)
            yield from withheld(item, [*names, name])
    elif value is not None and not _is_harmless(value, names):
        yield str(value), _kind(names)


def is_plain(text: str, also: frozenset[str] = frozenset()) -> bool:
    """Whether it has only known words and placeholders, and two digits at most beside them."""
    text = PLACEHOLDER.sub("", text)
    unknown = "".join(word for word in _words(text) if word not in PLAIN and word not in also)
    return bool(re.fullmatch(r"\d{0,2}", unknown)) and all(map(_BETWEEN_WORDS.fullmatch, _WORD.split(text)))


def looks_random(text: str) -> bool:
    """Whether some of it was made by a machine, as a key is, and would not be said or written by a person."""
    for run in re.findall(r"[A-Za-z0-9]{6,}", text):
        words = _words(run)
        is_mixed = not (run.isalpha() or run.isdigit())
        if len(run) >= (16 if is_mixed else 32) or 4 * len(words) > max(12, len(run)) or any(map(_is_no_word, words)):
            return True
    return bool(re.search(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}|[0-9a-f]{16}", text, re.I))


def _is_no_word(word: str) -> bool:
    if word.isdigit():
        return len(word) >= 6 and not word.endswith("000")
    vowels = sum(map(word.count, "aeiouy"))
    return len(word) >= 12 and (5 * vowels < len(word) or bool(_NO_SPELLING.search(word)))


def _words(text: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(text)]


def _kind(names: Names) -> Kind:
    words = {word for name in names for word in _words(name)}
    return "credential" if words & CREDENTIALS else "term" if words & TERMS else "other"


def _is_harmless(value: str | float, names: Names) -> bool:
    if isinstance(value, bool) or value == "" or _MASKED.fullmatch(str(value)):
        return True
    if _kind(names) == "credential":
        return False
    if isinstance(value, str):
        return is_plain(value) or (names[0] in _ADDRESSES and bool(_ADDRESSES[names[0]].fullmatch(value)))
    is_measure = is_plain(names[-1]) and QUANTITIES.intersection(_words(names[-1])[-1:])
    return (abs(value) < 1e6 and bool(is_measure)) or (abs(value) < 100 and len(str(value)) <= 4)


def _mask(value: str | float, names: Names) -> str:
    """The check digits depend on the value alone. Otherwise each place that held a secret would tell more of it."""
    text = str(value)
    if _kind(names) == "credential":
        return MASK
    if re.fullmatch(r"[0-9]{1,8}", text):
        return f"{MASK}~{int(text) % _CHECKS:02}"
    if not (isinstance(value, float) or any(CHOICES.intersection(_words(name)) for name in names[-2:])):
        text = " ".join(word for word in text.split(" ") if not looks_random(word))
    digest = hashlib.sha256(text.encode(errors="replace")).digest()
    return f"{MASK}~{int.from_bytes(digest) % _CHECKS:02}" if text else MASK
