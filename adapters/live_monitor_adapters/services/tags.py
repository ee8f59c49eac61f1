"""A language tag in the spellings that services want. Each takes what the user wrote, such as `spa` or `pt_BR`."""

from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from langcodes import Language


@cache
def _parsed(tag: str) -> "Language":
    from langcodes import Language

    try:
        return Language.get(tag).prefer_macrolanguage()
    except ValueError:  # a tag may end in anything
        return Language.make(language=tag.replace("_", "-").partition("-")[0].lower())


def bare(tag: str) -> str:
    """`pt` for `pt-BR`, and `zh` for `cmn`. An empty tag stays empty."""
    return _parsed(tag).language or tag if tag else ""


def three_letters(tag: str) -> str:
    """`ita` for `it`. A language with no such code stays as it is."""
    try:
        return _parsed(tag).to_alpha3()
    except LookupError:
        return bare(tag)


def region(tag: str) -> str | None:
    """Only if the tag has one."""
    return _parsed(tag).territory


def locale(tag: str) -> str:
    """With the likeliest region, if it has none: `en-US`, `zh-CN`."""
    return f"{bare(tag)}-{_parsed(tag).maximize().territory}" if tag else ""


def standard(tag: str) -> str:
    """BCP 47, with Chinese told apart by its script: `de`, `pt-BR`, `zh-Hans`."""
    if bare(tag) == "zh":
        return f"zh-{_parsed(tag).maximize().script}"
    return "-".join(filter(None, [bare(tag), _parsed(tag).script, region(tag)]))
