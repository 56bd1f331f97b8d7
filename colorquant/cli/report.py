"""The lines that tell what became of each file."""

import json
import sys
from collections import Counter
from collections.abc import Iterable
from contextlib import ExitStack, nullcontext
from dataclasses import asdict
from typing import TextIO

from colorquant.batch.outcome import Outcome
from colorquant.batch.planning import Plan
from colorquant.batch.walking import STREAM
from colorquant.cli.terminal import complain, printable, say, size_text, with_flags
from colorquant.errors import FormatWarning
from colorquant.options import Options


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _sizes(before: int, after: int) -> str:
    return f"{size_text(before)} -> {size_text(after)} ({round(100 * (after - before) / max(before, 1)):+d}%)"


def _line(outcome: Outcome) -> str:
    before, after = outcome.bytes_in or 0, outcome.bytes_out or 0
    parts = [outcome.input if outcome.output is None else f"{outcome.input} -> {outcome.output}"]
    if outcome.status == "kept":
        return "  ".join([*parts, size_text(before), f"kept: {with_flags(outcome.message or '')}"])
    parts += [
        "lossless" if outcome.colors is None else _counted(outcome.colors, "color"),
        _sizes(before, after),
    ]
    if outcome.score is not None:
        parts.append(f"score {outcome.score:.1f}")
    if after > before:
        parts.append("larger than the input")
    if outcome.status == "unchanged":
        parts.append("unchanged")
    return "  ".join(parts)


def _record(outcome: Outcome) -> str:
    record = asdict(outcome)
    record["message"] = with_flags("; ".join(filter(None, [outcome.message, *record.pop("warnings")]))) or None
    return json.dumps(record)


def _total(statuses: Counter[str], before: int, after: int, plan: Plan, options: Options) -> str:
    parts = [", ".join(f"{count:,} {status}" for status, count in statuses.items()), _sizes(before, after)]
    if plan.others:
        parts.append(f"{_counted(plan.others, 'other file')} left alone")
    if plan.skipped:
        parts.append(f"{_counted(plan.skipped, 'earlier output')} skipped")
    if not options.in_place and (copies := sum(task.copy for task in plan.tasks)):
        parts.append(f"--format or --colors would convert {_counted(copies, 'file')}")
    return f"{_counted(statuses.total(), 'file')}: " + "  ".join(parts)


def report(outcomes: Iterable[Outcome], plan: Plan, options: Options, as_json: bool, quiet: bool) -> int:
    """Print the outcomes as they come, and return the exit status."""
    out: TextIO = sys.stderr if any(task.output == STREAM for task in plan.tasks) else sys.stdout
    statuses: Counter[str] = Counter()
    before = after = 0
    warned: set[str] = set()
    with ExitStack() as stack:
        bar = None
        if len(plan.tasks) > 1 and not quiet and sys.stderr.isatty():
            from tqdm import tqdm

            bar = stack.enter_context(tqdm(total=len(plan.tasks), unit=" files", leave=False))
        for outcome in outcomes:
            statuses[outcome.status] += 1
            before, after = before + (outcome.bytes_in or 0), after + (outcome.bytes_out or 0)
            with nullcontext() if bar is None else bar.external_write_mode():
                for warning in () if quiet else outcome.warnings:
                    if warning not in warned:
                        complain(outcome.input, "warning", message=warning)
                    if isinstance(warning, FormatWarning):
                        warned.add(warning)
                if outcome.status == "failed":
                    complain(outcome.input, message=outcome.message or "")
                if as_json:
                    say(_record(outcome), out)
                elif outcome.status != "failed" and not quiet:
                    say(printable(_line(outcome)), out)
            if bar is not None:
                bar.update()
    if not (quiet or as_json):
        if (
            len(plan.tasks) > 1
            or plan.skipped
            or (plan.others and not statuses["failed"])
            or any(task.copy for task in plan.tasks)
        ):
            say(_total(+statuses, before, after, plan, options), out)
        elif out.isatty() and not (options.compressing or options.plots or statuses["failed"]):
            say("Add --plots to see the colors before and after.", out)
    return int(statuses["failed"] > 0)
