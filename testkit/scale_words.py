"""The scale words of CLDR's compact numbers, read from Babel. To write the package's table of them again:

python -m testkit.scale_words
"""

import json
import re

from babel import Locale, localedata

from live_monitor.languages import KNOWN
from live_monitor.metrics.text_quality import SCALE_WORDS

CLDR_CODES = {"tl": "fil", "jw": "jv"}


def powers(language):
    """The power of ten that each word stands for. Of two that are alike once folded, the later one counts."""
    code = CLDR_CODES.get(language, language)
    formats = Locale(code).compact_decimal_formats if localedata.exists(code) else {}
    found = {}
    for length in ("short", "long"):
        for patterns in formats.get(length, {}).values():
            for scale, pattern in patterns.items():
                if after_digit := re.fullmatch(r"\u200f?0(\D+)", pattern.pattern):
                    word = " ".join(after_digit[1].split())
                    found.pop(word, None)
                    found[word] = scale.count("0")
    return found


def table():
    lines = (f'"{language}": {json.dumps(powers(language), ensure_ascii=False)}' for language in sorted(KNOWN))
    return "{\n" + ",\n".join(lines) + "\n}\n"


if __name__ == "__main__":
    SCALE_WORDS.write_text(table(), encoding="utf-8")
