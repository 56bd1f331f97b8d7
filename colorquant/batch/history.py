"""What the records of a run's output folders say: which tasks are done already, and whose sources are gone."""

import json
import os
import unicodedata
from contextlib import suppress
from dataclasses import replace
from functools import cache

from colorquant import __version__
from colorquant.batch.entries import RecordEntry, RecordUpdate, digest, entry_name, file_digest
from colorquant.batch.naming import Task, output_paths
from colorquant.batch.outcome import Outcome
from colorquant.batch.record import Record, parse
from colorquant.errors import FormatWarning, KeepReason
from colorquant.options import Options
from colorquant.system.paths import extension, folded, with_slashes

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


def _relative(folder: str, record_folder: str) -> tuple[str, str]:
    """A folder's path from the record's, and the digest of that."""
    path, start = os.path.realpath(folder), os.path.realpath(record_folder)
    if os.path.splitdrive(path)[0] == os.path.splitdrive(start)[0]:
        path = os.path.relpath(path, start)
    return with_slashes(path), _path_digest(with_slashes(path))


class History:
    def __init__(self, record_folders: set[str], tasks: list[Task], options: Options) -> None:
        self._tasks, self._options, self._relative = tasks, options, cache(_relative)
        self._entries: dict[str, dict[str, list[RecordEntry]]] = {}  # by the record's folder, and then by folded name
        self._untidy: set[str] = set()
        for folder in record_folders:
            entries = parse(data := Record(folder).read())
            by_name = self._entries[folder] = {}
            for entry in entries:
                by_name.setdefault(folded(entry.name), []).append(entry)
            if data.count(b"\n") != len(entries) + 1:  # as a killed run leaves it
                self._untidy.add(folder)
        recipe = _recipe(options, tasks)
        self._recipes = {copy: digest(f"{recipe} {copy}".encode()) for copy in (False, True)}

    def update_for(self, task: Task) -> RecordUpdate | None:
        home = task.record_folder
        if home is None:
            return None
        folder, name = os.path.split(task.input)
        relative, folder_digest = self._relative(folder, home)
        earlier: list[RecordEntry] = []
        for path in output_paths(task, self._options):
            earlier += self._entries[home].get(folded(entry_name(path, home)), ())
        entry = RecordEntry("", "", folder_digest, _path_digest(f"{relative}/{name}"), "", self._recipes[task.copy])
        return RecordUpdate(home, entry, tuple(earlier))

    def unchanged(self, task: Task) -> Outcome | None:
        """The outcome of a task whose source, options and outputs are all as recorded."""
        if task.record_folder is None or not self._entries[task.record_folder]:
            return None
        update = self.update_for(task)
        assert update and task.output
        made_by = update.entry.source, update.entry.recipe
        entries = [entry for entry in update.earlier if (entry.source, entry.recipe) == made_by]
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

    def orphans(self, mirrors: dict[str, str]) -> dict[str, str]:
        """Each output whose source has left one of the named folders, or now has a renamed output, with the reason."""
        planned = {with_slashes(path) for task in self._tasks for path in output_paths(task, self._options)}
        updates = zip(self._tasks, map(self.update_for, self._tasks), strict=True)
        renamed = {(update.entry.source, extension(task.output or "")) for task, update in updates if update}
        sources_in = cache(_source_digests)
        found = {}
        for root, home in mirrors.items():
            start = os.path.join(home, "")
            for *_, entry in self._entries[home].values():
                folder = os.path.join(root, os.path.dirname(entry.name))
                relative, folder_digest = self._relative(folder, home)
                # Another folder may write here too.
                if with_slashes(start) + entry.name in planned or folder_digest != entry.folder:
                    continue
                is_gone = entry.source not in sources_in(folder, relative)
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
        return len(namesakes) > 1 and is_marked(path) and not all(map(is_marked, namesakes))

    return set(filter(is_conversion, paths))


def is_marked(path: str) -> bool:
    """Whether the file has the marker of an output that was not written in place."""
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


def _source_digests(folder: str, relative: str) -> set[str]:
    with suppress(OSError):
        return {_path_digest(f"{relative}/{name}") for name in os.listdir(folder)}
    return set()
