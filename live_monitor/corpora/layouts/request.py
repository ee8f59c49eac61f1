"""What the user asked of a test set, and the languages that a set's file names speak of."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from live_monitor.corpora.entries import Given
from live_monitor.errors import InputError
from live_monitor.languages import KNOWN

# Where FLEURS's codes are not Whisper's.
_OTHER_CODES = {"cmn": "zh", "fil": "tl", "jv": "jw", "nb": "no"}
_PAIR = re.compile(r"(?:^|\.)([a-z]{2})(?:-[A-Z]{2})?[-_]([a-z]{2})(?:-[A-Z]{2})?(?:\.|$)")


@dataclass(frozen=True)
class Request:
    """The languages have no region."""

    given: Given
    lang: str
    source_lang: str | None

    @property
    def has_references(self) -> bool:
        return self.given.ref is not None or self.given.ref_file is not None

    def check_target(self, path: Path, offered: Iterable[str]) -> None:
        """Scored against references in another language, any system would look bad."""
        if (languages := sorted(set(offered))) and self.lang not in languages and not self.has_references:
            raise InputError(
                f"{path} has translations into {', '.join(languages)}, but --lang is {self.lang}. "
                f"Give --lang {languages[0] if len(languages) == 1 else 'with one of them'}."
            )

    def check_source(self, path: Path, offered: Iterable[str]) -> None:
        if (languages := sorted(set(offered))) and self.source_lang not in (None, *languages):
            raise InputError(
                f"{path} has speech in {', '.join(languages)}, but --source-lang is {self.source_lang}. "
                "Correct it, or leave it out."
            )


def language(code: object) -> str | None:
    """The language of `de`, `pt-BR` or `cmn_hans_cn`. None for anything else."""
    first = re.split("[-_]", str(code).strip().lower())[0]
    return _OTHER_CODES.get(first) or (first if first in KNOWN else None)


def direction(name: str) -> tuple[str | None, str | None]:
    """The source and target language in a name such as `en-de`, `covost_v2.fr_en.tsv` or `ACL.dev.en-xx.de.txt`."""
    for source, target in _PAIR.findall(name):
        if source in KNOWN and source != target and (target in KNOWN or target == "xx"):
            return source, language(target)
    return None, None
