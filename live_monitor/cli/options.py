"""Command-line options, made from the groups of settings.py, and turned back into the API's arguments."""

import inspect
import math
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from copy import copy
from dataclasses import Field, dataclass
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, TypeVar, Union, cast, get_args, get_origin

import typer
from typer.core import TyperArgument, TyperCommand, TyperOption

from live_monitor.errors import InputError
from live_monitor.settings import OPENING, OUTPUT, Groups, options_of

_Command = TypeVar("_Command", bound=Callable[..., None])

_HELP_ALL = "--help-all"
# The options that `--help` shows, in order. A command that is not here shows all of its own.
_COMMON = {
    "demo": "--source-lang --ref-file --listen --output --verbose --json",
    "run": "--lang --source-lang --ref-file --adapter --set --limit --repeat --budget --output --verbose --json",
    "watch": "--lang --source-lang --set --every --keep --budget --webhook --prometheus --wall --settings --output",
    "replay": "--speed --listen --verbose",
    "score": "--heard --offset-s --lang --source-lang --ref-file --segments --asr --metric --budget --verbose --json",
    "compare": "--format --name --show --fail-on-worse --rank --figure",
    "report": "--output --name --anonymise --audio-mb",
    "listening-test": "--output --items --seed",
    "export": "--to --output --name",
}

Json = Annotated[bool, typer.Option("--json", help="Only the result, as JSON, on stdout.", rich_help_panel=OUTPUT)]
Junit = Annotated[
    Path | None,
    typer.Option(metavar="FILE.xml", help="Also write the budgets and items as JUnit XML.", rich_help_panel=OUTPUT),
]
Verbose = Annotated[
    bool, typer.Option("-v", "--verbose", help="Print every figure, and the signature.", rich_help_panel=OUTPUT)
]
Quiet = Annotated[bool, typer.Option("-q", "--quiet", help="Print only the result.", rich_help_panel=OUTPUT)]
Ratings = Annotated[
    list[Path] | None,
    typer.Option(
        metavar="FILE...", help="Add a listening test's scores: raters' files, folder or ZIP.", rich_help_panel=OUTPUT
    ),
]
_ListenDevice = Annotated[
    str | None, typer.Option(metavar="DEVICE", help="Listen on this sound device.", rich_help_panel=OUTPUT)
]


@dataclass(frozen=True)
class Printing:
    as_json: bool = False
    junit: Path | None = None
    verbose: bool = False
    quiet: bool = False


class Command(TyperCommand):
    """Has a short `--help` and a whole `--help-all`, and refuses two values for an option that takes one."""

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return [
            "[OPTIONS]",
            *(each.metavar for each in self.params if isinstance(each, TyperArgument) and each.metavar),
        ]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        """A plain section for each group of options. Drawing them in Rich's panels takes twice as long."""
        options = [each for each in self.get_params(ctx) if isinstance(each, TyperOption) and not each.hidden]
        sections: dict[str, list[Any]] = defaultdict(list)
        for each in self.params:
            if isinstance(each, TyperArgument) and each.metavar:
                sections["Arguments"].append((each.metavar, each.help))
        common = [] if ctx.meta.get(_HELP_ALL) else _COMMON.get(self.name or "", "").split()
        by_flag = {flag: each for each in options for flag in each.opts}
        for each in [by_flag[flag] for flag in common] or options:
            sections["Options" if common else each.rich_help_panel or "Options"].append(each.get_help_record(ctx))
        for title, records in sections.items():
            with formatter.section(title):
                formatter.write_dl(records)
        if common:
            formatter.write_paragraph()
            formatter.write_text(f"{_HELP_ALL} shows every option.")

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Left to itself, Typer keeps the last of two values."""
        parser = self.make_parser(ctx)
        parser.add_option(
            cast(TyperOption, self.get_help_option(ctx)), [_HELP_ALL], _HELP_ALL, "store_const", const=True
        )
        single = [copy(each) for each in self.params if isinstance(each, TyperOption) and not each.multiple]
        for option in single:
            option.multiple = True
            option.add_to_parser(parser, ctx)
        typed, _, _ = parser.parse_args(list(args))
        if typed.get(_HELP_ALL):
            ctx.meta[_HELP_ALL], args = True, ["--help"]
        for option in single:
            if len(set(typed.get(option.name or "", []))) > 1:
                # The values are not repeated, as a webhook's address is its key.
                flags = "/".join([*option.opts, *option.secondary_opts])
                raise InputError(f"{flags} is given more than once, with different values. Keep one.")
        return super().parse_args(ctx, args)


def adapter_options(assignments: list[str]) -> dict[str, Any]:
    """`KEY=VALUE` pairs as a dictionary."""
    parts = [assignment.partition("=") for assignment in assignments]
    if not all(equals for _, equals, _ in parts):  # the text is not repeated, as it may be a key
        raise InputError("--set takes KEY=VALUE, such as --set rate=24000.")
    return grouped((key.strip(), value) for key, _, value in parts)


def grouped(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """`headers.NAME` goes into a dictionary under `headers`."""
    options: dict[str, Any] = {}
    for key, value in sorted(pairs, key=lambda pair: "." in pair[0]):
        group, dot, name = key.partition(".")
        shown = key if re.fullmatch(r"[\w.-]{1,40}", key) else "one name"  # it may be a mistyped header
        table = options.setdefault(group, {}) if dot else options
        if not isinstance(table, dict):
            raise InputError(f"--set gives {shown}, and also the whole that it is part of. Keep one way.")
        if table.setdefault(name if dot else group, value) != value:
            raise InputError(f"--set gives {shown} more than once, with different values. Keep one.")
    return options


def streams(text: str) -> int | list[int]:
    """`64` is a number, and `64,` a load test of one step."""
    try:
        return [int(part) for part in text.removesuffix(",").split(",")] if "," in text else int(text)
    except ValueError:
        raise InputError(f"--parallel cannot be {text!r}. Give a number, or a list such as 1,4,16,64.") from None


# The options that are typed as text and given to the API as something else.
_PARSED: dict[str, tuple[Any, Callable[[Any], Any]]] = {
    "options": (list[str], adapter_options),
    "parallel": (str, streams),
    "offset_s": (list[float], tuple),
}


def taking(groups: Groups, without: Collection[str] = ()) -> Callable[[_Command], _Command]:
    """Give a command the options of these groups, in its `**given`. Each is None unless the user gives it."""

    def decorate(command: _Command) -> _Command:
        *own, _ = inspect.signature(command).parameters.values()
        shared = {name: _annotation(option) for name, option in options_of(groups).items() if name not in without}
        if "listen" in shared:
            shared["listen_device"] = _ListenDevice
        added = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
            for name, annotation in shared.items()
        ]
        command.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
        command.__annotations__ |= shared
        return command

    return decorate


reading_runs = taking(OPENING, without=["live_asr"])


def arguments(given: dict[str, Any]) -> dict[str, Any]:
    """A command's `**given` as keyword arguments of the API."""
    found = {name: value for name, value in given.items() if value is not None}
    if device := found.pop("listen_device", None):
        found["listen"] = device
    return found | {name: parse(found[name]) for name, (_, parse) in _PARSED.items() if name in found}


def runs_and_ratings(paths: list[Path], ratings: list[Path] | None) -> tuple[list[Path], list[Path]]:
    """An option takes one value, so the rest of `--ratings FILE...` arrives among the runs."""
    if not ratings:
        return paths, []
    from live_monitor.opinion.ratings import holds_ratings, rating_files

    more = [path for path in paths if holds_ratings(path)]
    return [path for path in paths if path not in more], rating_files([*ratings, *more])


def check_finite(what: str, value: float) -> None:
    if not math.isfinite(value):
        raise InputError(f"{what} cannot be {value}. Give a number.")


def _annotation(option: Field[Any]) -> Any:
    """Of a union of types, the command line takes the first. A tuple is an option that repeats."""
    kind: Any = get_args(option.type)[0] if get_origin(option.type) in (Union, UnionType) else option.type
    kind = _PARSED[option.name][0] if option.name in _PARSED else list[str] if get_origin(kind) is tuple else kind
    about = option.metadata
    described = typer.Option(
        *about["flags"],
        help=about["help"],
        metavar=about["metavar"],
        rich_help_panel=about["section"],
        show_default=False,
    )
    return Annotated[kind | None, described]
