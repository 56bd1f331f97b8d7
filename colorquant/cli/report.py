"""The lines that tell what became of each file, and the total."""

import sys
from collections import Counter
from collections.abc import Iterable

from colorquant.batch.outcome import Outcome, summary_of
from colorquant.batch.planning import Plan
from colorquant.batch.walking import STREAM
from colorquant.cli.terminal import complain, is_terminal, printable, say, size_text, with_flags
from colorquant.errors import FormatWarning
from colorquant.options import Options

_MOST_NAMES = 3  # more files than this that were kept for one reason share a line


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def _sizes(before: int, after: int) -> str:
    return f"{size_text(before)} -> {size_text(after)} ({(after - before) / max(before, 1):+.0%})"


def _line(outcome: Outcome) -> str:
    before, after = outcome.bytes_in or 0, outcome.bytes_out or 0
    parts = [outcome.input if outcome.output is None else f"{outcome.input} -> {outcome.output}"]
    if outcome.message:
        parts += [
            size_text(before) if after == before else _sizes(before, after),
            f"kept: {with_flags(outcome.message)}",
        ]
    else:
        if outcome.colors is not None:
            parts.append(_counted(outcome.colors, "color"))
        elif outcome.score == 100:
            parts.append("lossless")
        parts.append(_sizes(before, after))
        if outcome.score is not None:
            parts.append(f"score {outcome.score:.1f}")
        if after > before:
            parts.append("larger than the input")
    if outcome.status == "unchanged":
        parts.append("unchanged")
    if outcome.replaced:
        parts.append("replaced")
    return "  ".join(parts)


def _kept_lines(kept: list[Outcome]) -> list[str]:
    """For files that were kept for one reason. One that replaced a file has had its line already."""
    if len(kept) <= _MOST_NAMES:
        return [_line(outcome) for outcome in kept if not outcome.replaced]
    reason = with_flags(summary_of(kept[0].message or ""))
    names = ", ".join(outcome.input for outcome in kept[:_MOST_NAMES])
    return [f"{len(kept):,} kept: {reason} ({names} and {len(kept) - _MOST_NAMES:,} more)"]


def _json_line(outcome: Outcome) -> str:
    import json

    fields = dict(vars(outcome))
    remarks = [outcome.message, "replaced" if fields.pop("replaced") else None, *fields.pop("warnings")]
    fields["message"] = with_flags("; ".join(filter(None, remarks))) or None
    return json.dumps(fields)


class Report:
    def __init__(self, plan: Plan, options: Options, as_json: bool, quiet: bool) -> None:
        self._plan, self._options, self._as_json, self._quiet = plan, options, as_json, quiet
        self._out = sys.stderr if any(task.output == STREAM for task in plan.tasks) else sys.stdout
        self._several = len(plan.tasks) > 1
        self._statuses: Counter[str] = Counter()
        self._bytes_in = self._bytes_out = self._replaced = 0
        self._warned: set[str] = set()
        self._kept: dict[str, list[Outcome]] = {}  # by the summary of the reason

    @property
    def failed(self) -> bool:
        return self._statuses["failed"] > 0

    def follow(self, outcomes: Iterable[Outcome]) -> None:
        """Print the outcomes as they come."""
        if not self._several or self._quiet or not is_terminal(sys.stderr):
            for outcome in outcomes:
                self._tell(outcome)
            return

        from threading import RLock

        from tqdm import tqdm

        tqdm.monitor_interval = 0  # its thread would rule out forking the workers
        tqdm.set_lock(RLock())
        with tqdm(total=len(self._plan.tasks), unit=" files", leave=False, miniters=1) as bar:
            for outcome in outcomes:
                with bar.external_write_mode():
                    self._tell(outcome)
                bar.update()

    def _tell(self, outcome: Outcome) -> None:
        self._count(outcome)
        for warning in () if self._quiet else outcome.warnings:
            if warning not in self._warned:
                complain(outcome.input, "warning", message=warning)
            if isinstance(warning, FormatWarning):
                self._warned.add(warning)
        if outcome.status == "failed":
            complain(outcome.input, message=outcome.message or "")
        left_to_the_total = self._several and outcome.message and not outcome.replaced
        if self._as_json:
            say(_json_line(outcome), self._out)
        elif not (self._quiet or left_to_the_total or outcome.status == "failed"):
            say(printable(_line(outcome)), self._out)

    def _count(self, outcome: Outcome) -> None:
        self._statuses[outcome.status] += 1
        self._bytes_in += outcome.bytes_in or 0
        self._bytes_out += outcome.bytes_out or 0
        self._replaced += outcome.replaced
        if outcome.message and outcome.status != "failed":
            self._kept.setdefault(summary_of(outcome.message), []).append(outcome)

    def conclude(self, orphans: dict[str, str]) -> None:
        for path, why in () if self._quiet else orphans.items():
            say(printable(f"{path}  an output {why}"), sys.stderr if self._as_json else self._out)
        if self._quiet or self._as_json:
            return
        plan, options = self._plan, self._options
        for kept in sorted(self._kept.values(), key=len, reverse=True) if self._several else ():
            for line in _kept_lines(kept):
                say(printable(line), self._out)
        left_out = plan.skipped or plan.excluded or orphans or (plan.others and not self.failed)
        if self._several or options.dry_run or left_out:
            say(self._total(orphans), self._out)
        elif is_terminal(self._out) and not (options.compressing or options.plots or self.failed):
            say("Add --plots to see the colors before and after.", self._out)

    def _total(self, orphans: dict[str, str]) -> str:
        plan, statuses = self._plan, self._statuses
        parts = []
        if statuses:
            parts += [", ".join(f"{count:,} {status}" for status, count in statuses.items())]
            parts += [_sizes(self._bytes_in, self._bytes_out)]
        remarks = [
            (self._replaced, f"{self._replaced:,} replaced"),
            (plan.others, f"{_counted(plan.others, 'other file')} left alone"),
            (plan.excluded, f"{plan.excluded:,} excluded"),
            (plan.skipped, f"{_counted(plan.skipped, 'earlier output')} skipped"),
            *((count, f"{_counted(count, 'output')} {why}") for why, count in Counter(orphans.values()).items()),
            (self._options.dry_run, "dry run: nothing was written"),
        ]
        parts += [remark for count, remark in remarks if count]
        return f"{_counted(statuses.total(), 'file')}: " + "  ".join(parts)
