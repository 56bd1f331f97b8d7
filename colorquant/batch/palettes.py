"""Extract the palettes of files and folders."""

from collections.abc import Generator, Iterator
from contextlib import closing
from typing import NamedTuple

from colorquant import extraction
from colorquant.batch.delivery import RunFiles
from colorquant.batch.runner import Failure, Runner
from colorquant.batch.walking import Found
from colorquant.cluster.stats import ImageStats, merged_if_any
from colorquant.errors import ColorquantError
from colorquant.palette import ImagePalette
from colorquant.settings import Settings


class Extracted(NamedTuple):
    """What came of one input, or of all that share a palette."""

    input: str
    palette: ImagePalette | None = None
    warnings: tuple[str, ...] = ()
    failure: str | None = None


class PaletteJob(NamedTuple):
    settings: Settings
    selection: extraction.Selection
    files: RunFiles

    def measure(self, found: Found) -> tuple[ImageStats, list[str]]:
        if found.failure:
            raise ColorquantError(found.failure)
        return extraction.measure(self.files.read(found.path), self.settings, self.selection, found.path)

    def extract(self, found: Found) -> Extracted:
        stats, warnings = self.measure(found)
        palette = extraction.main_colors(stats, self.settings, warnings)
        return Extracted(found.path, palette, palette.warnings)


def each_palette(founds: list[Found], job: PaletteJob, runner: Runner) -> Generator[Extracted, None, None]:
    with closing(runner.map(job.extract, zip(founds), len(founds))) as results:
        for found, result in zip(founds, results, strict=True):
            yield Extracted(found.path, failure=result.message) if isinstance(result, Failure) else result


def shared_palette(
    founds: list[Found], label: str, job: PaletteJob, runner: Runner
) -> Generator[Extracted, None, None]:
    """The failures and warnings of the inputs, and then their palette under `label`."""
    remarks: list[Extracted] = []

    def measured() -> Iterator[ImageStats]:
        with closing(runner.map(job.measure, zip(founds), len(founds), large_results=True)) as results:
            for found, result in zip(founds, results, strict=True):
                if isinstance(result, Failure):
                    remarks.append(Extracted(found.path, failure=result.message))
                else:
                    remarks.append(Extracted(found.path, warnings=tuple(result[1])))
                    yield result[0]

    stats = merged_if_any(measured())
    yield from remarks
    if stats:
        palette = extraction.main_colors(stats, job.settings)
        yield Extracted(label, palette, palette.warnings)
