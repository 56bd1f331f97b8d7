"""A lossy format's coder as an encoder, and the search among a format's coders."""

import math
from collections.abc import Callable
from functools import cached_property, partial

from colorquant.arrays import PackedRGBA
from colorquant.codecs.decoding import decode
from colorquant.codecs.formats import JPEG
from colorquant.codecs.frames import EncodeSettings
from colorquant.codecs.lossy import LossyCoder
from colorquant.codecs.metadata import Metadata
from colorquant.codecs.source import DecodeSettings, as_stored
from colorquant.compression import search, stepped_search
from colorquant.compression.encoder import Candidate, Dial
from colorquant.compression.goal import Quality, best_within
from colorquant.compression.mosaic import Mosaic, mosaic_of
from colorquant.compression.original import Original
from colorquant.metrics.source import score_source

_TYPICAL_LOSS = 15  # 100 − the score at a coder's typical setting
_MOSAIC_FACTOR = 1.11  # 100 − the score of a picture, over that of its mosaic
_CAP = 3  # times the usual setting for an aim. Only a smooth picture gets this far, and its blocks would show


class LossyEncoder:
    """Each trial is a whole file, and is scored as it decodes."""

    def __init__(
        self, coder: LossyCoder, pixels: PackedRGBA, settings: EncodeSettings, score: Callable[[bytes], float]
    ) -> None:
        self._coder, self._pixels, self._settings, self._score = coder, pixels, settings, score
        self._tried: dict[float, Candidate] = {}
        self.hint: float | None = None  # a setting that suited a like encoder
        self.dial = Dial(coder.lowest, coder.typical, coder.highest, coder.power, coder.steady)

    def cap(self, aim: float) -> float:
        return self.dial.within(_CAP * self._usual(aim))

    def start(self, aim: float) -> float:
        return self.hint or self._usual(aim)

    def _usual(self, aim: float) -> float:
        loss = (100 - aim) / _TYPICAL_LOSS
        return self.dial.within(round(self.dial.typical * math.pow(loss, 1 / self.dial.power), 3))

    def at(self, setting: float) -> Candidate:
        if self._coder.whole_settings:
            setting = math.floor(setting)
        if setting not in self._tried:
            data = self._coder.encode(self._pixels, setting, self._settings)
            score = self._score(data)
            self._tried[setting] = Candidate(score, score, None, lambda: data)
        return self._tried[setting]


class LossySearch:
    def __init__(self, original: Original) -> None:
        source, format, settings = original.source, original.format, original.settings
        self._original, self._encode_settings = original, original.encode_settings
        if format == JPEG and source.info.blocks and source.info.stored:  # neither turned nor converted
            self._encode_settings = self._encode_settings._replace(metadata=source.info.stored.kept(settings.keep))
            source = as_stored(source)
        self._pixels = next(source.frames())
        coders_for = format.codec().lossy_coders
        assert coders_for
        self._coders, self._budget = coders_for(source.info), original.budget
        if self._coders[0].draft and not self._budget.exhaustive:  # the drafts are the search, and one file follows
            self._budget = self._budget._replace(trials=1)

    def for_score(self, quality: Quality) -> Candidate:
        results = []
        for number in self._most_promising_first(quality.aim):
            sample = self._samples[number] if self._samples else None
            results.append(
                stepped_search.for_score(self._encoders[number], sample, quality, quality.budget(self._budget))
            )
            if quality.reached_by(results[-1]) and not self._budget.exhaustive:
                break
        return quality.best_of(results)

    def for_size(self, max_size: int) -> Candidate:
        return best_within([search.for_size(one, max_size, self._original.budget) for one in self._encoders], max_size)

    def estimated_size(self, quality: Quality) -> float:
        """By the drafts that `for_score` starts with anyway."""
        sample, pixels = self._samples[0], self._mosaic.pixels if self._mosaic else self._pixels
        return (
            sample.at(stepped_search.rehearsed_setting(sample, quality.aim, self._budget)).size
            * self._pixels.size
            / pixels.size
        )

    def _most_promising_first(self, aim: float) -> list[int]:
        if len(self._coders) == 1:
            return [0]
        encoders, setting = self._encoders, self._encoders[0].start(aim)
        if self._samples:
            encoders = self._samples
            setting = stepped_search.rehearsed_setting(encoders[0], aim, self._budget)
        for encoder in encoders:
            encoder.hint = setting
        return sorted(range(len(encoders)), key=lambda number: search.cost(encoders[number].at(setting)))

    def _score(self, data: bytes) -> float:
        in_srgb = not self._original.source.info.metadata.profile
        decoding = DecodeSettings(self._original.settings.decode.max_pixels, convert=in_srgb)
        return score_source(self._original.source, decode(data, decoding))

    def _prepared(self, pixels: PackedRGBA) -> PackedRGBA:
        prepare = self._coders[0].prepare
        return prepare(pixels) if prepare else pixels

    @cached_property
    def _whole(self) -> PackedRGBA:
        return self._prepared(self._pixels)

    @cached_property
    def _encoders(self) -> list[LossyEncoder]:
        return [LossyEncoder(coder, self._whole, self._encode_settings, self._score) for coder in self._coders]

    @cached_property
    def _mosaic(self) -> Mosaic | None:
        return mosaic_of(self._pixels, self._encode_settings.metadata.orientation)

    @cached_property
    def _samples(self) -> list[LossyEncoder]:
        """Cheap stand-ins, on a mosaic or by a draft or both. Their scores are those foreseen for the real file."""
        mosaic, settings = self._mosaic, self._encode_settings
        if mosaic is None and self._coders[0].draft is None:
            return []
        pixels = self._prepared(mosaic.pixels) if mosaic else self._whole
        score, factor = self._score, 1.0
        if mosaic:
            score, factor = mosaic.score, _MOSAIC_FACTOR
            settings = settings._replace(metadata=Metadata())

        def foreseen(coder: LossyCoder, data: bytes) -> float:
            return 100 - factor * coder.draft_factor * (100 - score(data))

        drafts = (coder._replace(encode=coder.draft or coder.encode) for coder in self._coders)
        return [LossyEncoder(one, pixels, settings, partial(foreseen, one)) for one in drafts]
