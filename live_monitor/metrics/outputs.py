"""Several outputs of one source, such as booths or target languages: each is summed up and judged alone."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from live_monitor.catalogue import OVER_THE_CORPUS
from live_monitor.errors import InputError
from live_monitor.languages import known_language
from live_monitor.metrics.aggregation import TOLERATED_SHARE, summarise
from live_monitor.metrics.headlines import lag_of_outputs
from live_monitor.result import Output, Result, Scored, Summary

# Scores of text and of voice depend on the language. Nothing is known of a custom metric, so it may too.
_OF_ONE_LANGUAGE = *OVER_THE_CORPUS, "caption_agreement"
_NOT_POOLED = "it is given for each output, since it cannot be pooled over languages"


def by_output(scored: Sequence[Scored], result_for: Callable[[list[Scored]], Result]) -> Result:
    """`result_for` sums up the items of one output. If none has an `output_name`, that is the whole result."""
    if not any(each.item.output_name for each in scored):
        return result_for(list(scored))
    named = [each.with_item(output_name=each.item.output_name or each.language) for each in scored]
    names = dict.fromkeys(str(each.item.output_name) for each in named)
    parts = {name: result_for([each for each in named if each.item.output_name == name]) for name in names}
    return together(parts, named)


def together(parts: Mapping[str, Result], scored: list[Scored]) -> Result:
    """One result from that of each output, by its name. `scored` has all their items, in order."""
    outputs = [_output(name, parts[name]) for name in slowest_first(parts)]
    whole = first = next(iter(parts.values()))
    if len(parts) > 1:
        whole = summarise(scored, first.folder or Path())
        whole = whole.model_copy(update={"summary": _pooled(whole.summary, outputs), "unplayed": first.unplayed})
    return whole.model_copy(update={"outputs": outputs, "budgets": [b for each in outputs for b in each.budgets]})


def _output(name: str, alone: Result) -> Output:
    return Output(
        name=name,
        language=alone.scored[0].language,
        signature=alone.signature,
        summary=alone.summary,
        budgets=[each.model_copy(update={"output_name": name}) for each in alone.budgets],
        exit_status=alone.exit_status,
    )


def _pooled(summary: Summary, outputs: Sequence[Output]) -> Summary:
    """The sound items of other outputs do not make up for a doubtful one."""
    apart = [name for name in (*_OF_ONE_LANGUAGE, *(summary.model_extra or ())) if summary.counts.get(name)]
    apart += [name for name in OVER_THE_CORPUS if any(each.summary[name] is not None for each in outputs)]
    again = sum(each.summary.played_again for each in outputs)
    return summary.model_copy(
        update={
            **dict.fromkeys(apart),
            "counts": summary.counts | dict.fromkeys(apart, 0),
            "not_measured": summary.not_measured | dict.fromkeys(apart, _NOT_POOLED),
            "doubt": next((f"{each.name}: {each.summary.doubt}" for each in outputs if each.summary.doubt), None),
            "failure_rate": round((round(summary.failure_rate * summary.items) + again) / (summary.items + again), 6),
            "played_again": again,
        }
    )


def has_failed(summary: Summary) -> bool:
    """More of its items did than any large test set has."""
    return not summary.scored or sum(summary.failed_by_cause.values()) > TOLERATED_SHARE * summary.items


def slowest_first(parts: Mapping[str, Result]) -> list[str]:
    """Their names. One whose lag is missing or cannot be believed may be the slowest, so it comes before the rest."""
    lag = lag_of_outputs(parts)

    def place(name: str) -> tuple[float, bool, float, str]:
        summary = parts[name].summary
        failed = 1 - summary.scored / summary.items if has_failed(summary) else 0
        is_sound = not (has_failed(summary) or summary.doubt or summary[lag] is None)
        return -failed, is_sound, -(summary[lag] or 0), name

    return sorted(parts, key=place)


def matching(codes: Sequence[str], languages: Mapping[str, str], run: object) -> list[str]:
    """The names of the outputs that --lang chooses: by name, or else by language. `languages` is by name."""
    found = []
    for code in codes:
        named = [name for name in languages if name.lower() == code.lower()]
        if not (own := named or [name for name, each in languages.items() if each == known_language(code)]):
            raise InputError(f"{run} has no output {code!r}. Give --lang one or more of: {', '.join(languages)}.")
        found += own
    return list(dict.fromkeys(found))


def chosen(result: Result, codes: Sequence[str], run: str) -> Result:
    """With only the outputs that --lang chooses."""
    names = matching(codes, {each.name: each.language for each in result.outputs}, run)
    scored = [each for each in result.scored if each.item.output_name in names]
    return together({name: result.of_output(name) for name in names}, scored)


def check_single(results: Sequence[Result], names: Sequence[str], what: str) -> None:
    """Refuse a result with several outputs. `what` takes only one, as in "a ranking is of"."""
    for result, name in zip(results, names, strict=True):
        if len(outputs := sorted(each.name for each in result.outputs)) > 1:
            raise InputError(
                f"{what} one output, and {name} has {len(outputs)}: {', '.join(outputs)}. "
                f"Choose one, as with --lang {outputs[0]}."
            )


def like_with_like(results: Sequence[Result], names: Sequence[str]) -> dict[str, list[Result]]:
    """By the name of each output, the runs' results for it alone. It is empty unless some run has several."""
    if all(len(result.outputs) < 2 for result in results):
        return {}
    held = [{each.name for each in result.outputs} for result in results]
    every = sorted(set().union(*held))
    for name, own in zip(names, held, strict=True):
        if lacking := [each for each in every if each not in own]:
            lacks = f"has no output {lacking[0]}" if own else "has one output, and another run has several"
            raise InputError(f"{name} {lacks}. Choose those to compare with --lang, among: {', '.join(every)}.")
    return {output: [result.of_output(output) for result in results] for output in every}
