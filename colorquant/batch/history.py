"""What the records of a run's output folders say: which tasks are done already, and whose sources are gone."""

import json
import os
import unicodedata
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from colorquant import __version__
from colorquant.batch.entries import Provenance, RecordEntry, digest, entry_name, file_digest
from colorquant.batch.naming import Task, output_paths
from colorquant.batch.outcome import Outcome
from colorquant.batch.record import Record, parse
from colorquant.errors import FormatWarning, KeepReason
from colorquant.options import Options
from colorquant.system.paths import extension, folded, with_slashes

if TYPE_CHECKING:
    from colorquant.batch.planning import Plan

_WITHOUT_EFFECT_ON_OUTPUT = ("jobs", "force", "dry_run", "exclude")


def _path_digest(path: str) -> str:
    return digest(os.fsencode(unicodedata.normalize("NFC", path)))  # macOS may list a name decomposed


def _recipe(options: Options, tasks: list[Task]) -> str:
    """All that decides an output, besides its own source."""
    values = {name: value for name, value in options._asdict().items() if name not in _WITHOUT_EFFECT_ON_OUTPUT}
    if options.shared_palette:
        values["inputs"] = [file_digest(task.input) for task in tasks]
    if not isinstance(options.method, str):
        values["method"] = type(options.method).__name__
    return json.dumps([__version__, values], default=lambda palette: palette.hex)


class History:
    """What the records of a run's output folders say about its tasks."""

    def __init__(self, plan: "Plan", options: Options) -> None:
        self._plan, self._options = plan, options
        self._entries: dict[str, dict[str, list[RecordEntry]]] = {}  # by the record's folder, and then by folded name
        self._untidy: set[str] = set()
        self._relative_folders: dict[tuple[str, str], tuple[str, str]] = {}
        for folder in plan.record_folders():
            self._load(folder)
        recipe = _recipe(options, plan.tasks)
        self._recipes = {copy: digest(f"{recipe} {copy}".encode()) for copy in (False, True)}

    def _load(self, folder: str) -> None:
        data = Record(folder).read()
        entries = parse(data)
        by_name = self._entries[folder] = {}
        for entry in entries:
            by_name.setdefault(folded(entry.name), []).append(entry)
        if data.count(b"\n") != len(entries) + 1:  # as a killed run leaves it
            self._untidy.add(folder)

    def _relative(self, folder: str, record_folder: str) -> tuple[str, str]:
        """A folder's path from the record's, and the digest of that."""
        if (folder, record_folder) not in self._relative_folders:
            path = os.path.realpath(folder)
            if os.path.splitdrive(path)[0] == os.path.splitdrive(start := os.path.realpath(record_folder))[0]:
                path = os.path.relpath(path, start)
            self._relative_folders[folder, record_folder] = with_slashes(path), _path_digest(with_slashes(path))
        return self._relative_folders[folder, record_folder]

    def provenance(self, task: Task) -> Provenance | None:
        home = task.record_folder
        if home is None:
            return None
        folder, name = os.path.split(task.input)
        relative, folder_digest = self._relative(folder, home)
        earlier: list[RecordEntry] = []
        for path in output_paths(task, self._options):
            earlier += self._entries[home].get(folded(entry_name(path, home)), ())
        source = _path_digest(f"{relative}/{name}")
        return Provenance(home, folder_digest, source, self._recipes[task.copy], tuple(earlier))

    def unchanged(self, task: Task) -> Outcome | None:
        """The outcome of a task whose source, options and outputs are all as recorded."""
        if task.record_folder is None or not self._entries[task.record_folder]:
            return None
        provenance = self.provenance(task)
        assert provenance and task.output
        made_by = provenance.source, provenance.recipe
        entries = [entry for entry in provenance.earlier if (entry.source, entry.recipe) == made_by]
        # An estimator can hold any state, so nothing tells that it is the same one.
        if not entries or not isinstance(self._options.method, str) or not (content := file_digest(task.input)):
            return None
        intact: dict[str, tuple[RecordEntry, int]] = {}
        paths = output_paths(task, self._options)
        for path in paths:
            name, actual = entry_name(path, task.record_folder), file_digest(path)
            for entry in entries:
                if actual and (entry.name, entry.output, entry.content) == (name, actual[0], content[0]):
                    intact[path] = entry, actual[1]
        # Either the copy stands, or the result with all its plots.
        path = task.kept_at if task.kept_at in intact and intact[task.kept_at][0].kept else task.output
        if path not in intact or (self._options.plots and len(intact) < len(paths)):
            return None
        entry, size = intact[path]
        message, warnings = _reason(entry), tuple(map(FormatWarning, entry.warnings))
        outcome = Outcome(task.input, path, "unchanged", entry.colors, content[1], size, entry.score, message, warnings)
        return replace(outcome, width=entry.width, height=entry.height)

    def orphans(self) -> dict[str, str]:
        """The outputs whose source is no longer in one of the named folders, or has a renamed output; and which."""
        planned = {path for task in self._plan.tasks for path in output_paths(task, self._options)}
        renamed = {
            (provenance.source, extension(task.output or ""))
            for task in self._plan.tasks
            if (provenance := self.provenance(task))
        }
        present: dict[tuple[str, str], set[str]] = {}
        found = {}
        for root, home in self._plan.mirrors.items():
            start = os.path.join(home, "")
            for *_, entry in self._entries[home].values():
                folder = os.path.join(root, os.path.dirname(entry.name))
                relative, folder_digest = self._relative(folder, home)
                if start + entry.name in planned or folder_digest != entry.folder:  # another folder may write here too
                    continue
                if (folder, home) not in present:
                    present[folder, home] = {_path_digest(f"{relative}/{name}") for name in _listing(folder)}
                is_gone = entry.source not in present[folder, home]
                if (is_gone or (entry.source, extension(entry.name)) in renamed) and os.path.isfile(start + entry.name):
                    found[start + entry.name] = "whose source is gone" if is_gone else "left behind by a new name"
        return dict(sorted(found.items()))

    def tidy(self, performed: list[Task]) -> None:
        for folder in self._untidy | {task.record_folder for task in performed if task.record_folder}:
            Record(folder).tidy()


def conversions_in(root: str, paths: list[str]) -> set[str]:
    """Those of the files under `root` that were made from a file beside them.

    The record says so. For a file that it does not know, a marker does, if an image of the same name has none.
    """
    entries = {entry.name: entry for entry in parse(Record(root).read())}
    stems: dict[str, list[str]] = {}
    for path in paths:
        for stem in {path, os.path.splitext(path)[0]}:
            stems.setdefault(stem, []).append(path)

    def is_conversion(path: str) -> bool:
        name = entry_name(path, root)
        entry = entries.get(name)
        if entry and entry.folder == _path_digest(os.path.dirname(name) or os.curdir):
            return True
        namesakes = stems[os.path.splitext(path)[0]]
        return len(namesakes) > 1 and _is_marked(path) and not all(map(_is_marked, namesakes))

    return set(filter(is_conversion, paths))


def _is_marked(path: str) -> bool:
    """As an output, but not one that was written in place."""
    from colorquant.codecs.encoding import claimed_marker

    with suppress(OSError), open(path, "rb") as file:
        return (marker := claimed_marker(file.read())) is not None and not marker.in_place
    return False


def _reason(entry: RecordEntry) -> KeepReason | None:
    if not entry.kept:
        return None
    reason = KeepReason(entry.kept[1])
    reason.summary = entry.kept[0]
    return reason


def _listing(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []
