"""Kernels refuse the calls that would take them out of bounds. Inputs are built from numpy and the kernels alone."""

# ruff: noqa: C408  (keyword arguments read best as dict(name=value))

import subprocess
import sys
import threading
import zlib
from contextlib import suppress
from types import SimpleNamespace

import numpy as np
import pytest

from colorquant.kernels import (
    chroma,
    convert,
    dbs,
    dct,
    deflate_blocks,
    diffusion,
    histogram,
    huffman,
    importance,
    lloyd,
    lz77_parse,
    lz77_rdo,
    lzw,
    nearest,
    png_filters,
    points,
    regions,
    ssim,
)

H, W, K = 6, 10, 4
N = H * W
FIELD = (H + 16, W + 16)
COSTS = {"literal": 3, "run": 10, "above": 14, "copy": 19}
FEEDBACK = {"left": 0.3, "above": 0.1, "diagonal": 0.1, "limit": 0.02}


def floats(*shape):
    return np.random.default_rng(0).random(shape, np.float32)


def octets(*shape, below=K):
    return np.random.default_rng(0).integers(0, below, shape, np.uint8)


def colors(*shape):
    return np.random.default_rng(0).integers(0, 1 << 24, shape, np.uint32) | np.uint32(255 << 24)


def filled(value, *shape):
    return np.full(shape, value, np.uint8)


def ending_in(value, *shape):
    """Valid indices, but for the very last."""
    indices = octets(*shape)
    indices.flat[-1] = value
    return indices


def rgb_space():
    identity = np.eye(3).ravel()
    return np.concatenate([np.arange(256) / 255, identity, [0, 0], identity, np.zeros(7)]).astype(np.float32)


def tables_of(centers):
    tables = np.zeros((2, lloyd.TABLE_FLOATS), np.float32)
    lloyd.index_centers(centers, colors(len(centers)), tables)
    return tables


def tables_with(count=K, width=16):
    tables = tables_of(floats(K, 4))
    tables.view(np.int32)[1, -2:] = count, width
    return tables


def deflated(data, level=6, strategy=zlib.Z_DEFAULT_STRATEGY):
    compressor = zlib.compressobj(level, wbits=-15, strategy=strategy)
    return compressor.compress(data) + compressor.flush()


def lossy_encode(wanted, before, keep, bits, out, **lossy):
    return lzw.encode(wanted, before, keep, bits, out, SimpleNamespace(**lossy))


def valid_calls():
    """Fresh arguments for each kernel."""
    search = dict(space=rgb_space(), tables=tables_with())
    mapping = dict(indices=octets(H, W), weights=filled(200, H, W))
    band = dict(pixels=colors(H, W), planes=floats(4, H, W), tables=tables_with(), top=0, **mapping)
    in_space = dict(points=floats(N, 3).astype(float), labels=octets(N).astype(np.intp))
    labeled = dict(points=floats(N, 4), labels=octets(N))
    frame = dict(wanted=octets(H, W), before=octets(H, W), keep=-1, bits=2, out=octets(2 * N + 8))
    slots = np.zeros(128, np.int32)
    return {
        convert.to_planes: dict(space=rgb_space(), colors=colors(N), out=floats(4, N)),
        convert.to_colors: dict(space=rgb_space(), way_back=np.ones(273), points=floats(N, 4), out=colors(N)),
        convert.to_rgba: dict(samples=octets(H, 3 * W), channels=3, out=colors(H, W)),
        convert.look_up: dict(indices=octets(H, W), colors=colors(K), out=colors(H, W)),
        chroma.halve: dict(pixels=colors(H, W), out=floats(H // 2, 2, W // 2)),
        chroma.correct: dict(
            wanted=colors(H, W), chroma=floats(H // 2 + 2, 2, W // 2 + 2), slack=1, pixels=colors(H, W)
        ),
        convert.index_colors: dict(pixels=colors(N), table=colors(256), count=K, out=octets(N)),
        convert.renumber: dict(indices=octets(N), numbers=octets(K)),
        convert.count_indices: dict(indices=octets(N), counts=np.zeros((4, 256), np.int64)),
        dbs.weighted_errors: dict(source=floats(H, W), share=1, levels=floats(K), out=floats(*FIELD), **mapping),
        dbs.spread: dict(errors=floats(*FIELD), blurs=floats(3, 8), gains=floats(4), out=floats(*FIELD)),
        dbs.gather: dict(field=floats(*FIELD), out=np.zeros(K), **mapping),
        dbs.descend: dict(
            pixels=colors(H, W), tables=tables_with(), filters=floats(3, 256), first=0, last=H,
            fields=floats(3, *FIELD), **mapping,
        ),
        deflate_blocks.last_block: dict(stream=deflated(octets(500).tobytes())),
        diffusion.diffuse: dict(
            taps=floats(6), strengths=floats(4), limits=floats(4), serpentine=True, errors=floats(3, W + 2, 4), **band
        ),
        diffusion.project: dict(points=floats(N, 4), tables=tables_with()),
        diffusion.order: dict(
            pixels=colors(H, W), thresholds=octets(8, 8).astype(np.uint16), top=0, strength=1, spacing=4, steps=4,
            **search, **mapping,
        ),
        diffusion.blue_noise: dict(ranks=np.zeros((64, 64), np.uint16)),
        histogram.sample: dict(
            pixels=colors(H, W), stride=1, seed=0, masking=0.1, slots=slots, colors=colors(64), sums=np.zeros((64, 3)),
            weights=filled(200, H, W),
        ),
        histogram.find_spikes: dict(colors=colors(K), counts=np.ones(K), reach=2, ratio=4, out=octets(K)),
        histogram.merge: dict(
            colors=colors(N), amounts=np.ones((N, 3)), mask=0xF0F0F0F0, slots=slots, keys=colors(64),
            sums=np.zeros((64, 7)),
        ),
        dct.quantize: dict(
            pixels=colors(16, 32), span=2, mix=floats(4), zigzag=octets(64), factors=floats(5, 64),
            coefficients=np.zeros(128, np.int32),
        ),
        dct.tokenize: dict(
            coefficients=np.arange(N, dtype=np.int32) + 64, first=1, last=63, shift=0, refining=True,
            tokens=np.zeros(5 * N + 1, np.uint32),
        ),
        huffman.write_jpeg: dict(tokens=colors(N), table_class=0, out=octets(8 * N + 600)),
        regions.flood: dict(passable=octets(H, W), reached=octets(H, W, below=2), stack=np.zeros(N, np.int32)),
        regions.merge_small: dict(indices=octets(H, W), ranks=octets(K, K), least=5),
        regions.mend_edges: dict(
            pixels=colors(H, W), colors=colors(K), indices=octets(H, W), on_line=8, off_line=48, robbed=octets(K)
        ),
        points.reassign: dict(planes=np.ones((3, K)), drifts=np.ones(K), margins=np.zeros(N), **in_space),
        points.add_up: dict(weights=np.ones(N), sums=np.zeros((K, 4)), **in_space),
        importance.weigh: dict(pixels=colors(H, W), masking=0.1, scratch=floats(7, W + 4), out=octets(H, W)),
        importance.weigh_by_texture: dict(
            pixels=colors(H, W), by_texture=octets(256), by_alpha=octets(256), out=octets(H, W)
        ),
        importance.hold: dict(
            pixels=colors(H, W), flats=colors(1), contrast=16, areas_only=False, weights=filled(200, H, W)
        ),
        lloyd.index_centers: dict(centers=floats(K, 4), colors=colors(K), out=floats(2, lloyd.TABLE_FLOATS)),
        lloyd.assign: dict(centers=floats(K, 4), gaps=floats(N), **labeled),
        lloyd.iterate: dict(
            weights=floats(N), centers=floats(K, 4), free=floats(K, 4), passes=6, tolerance=0, relaxation=1, **labeled
        ),
        lloyd.measure: dict(weights=floats(N), shapes=floats(K, 10), **labeled),
        lloyd.divide: dict(weights=floats(N), least_scatter=0, centers=floats(K, 4), **labeled),
        lloyd.merge_costs: dict(
            centers=floats(K, 4), masses=floats(K), movable=filled(255, K), partners=octets(K), costs=floats(K)
        ),
        lz77_rdo.choose: dict(
            pixels=colors(H, W), nearest=octets(H, W), points=floats(K, 4), bit_costs=COSTS, feedback=FEEDBACK,
            rd_lambda=0.1, loose_lanes=240, exact_lanes=8, **search, **mapping,
        ),
        lzw.encode: frame,
        lossy_encode: dict(
            pixels=colors(H, W), weights=filled(200, H, W), points=floats(K, 4), transparent=-1, pixel_worth=100,
            feedback=floats(4), **search, **frame,
        ),
        nearest.map_nearest: dict(pixels=colors(N), transparent=-1, distance=0, out=octets(N), **search),
        png_filters.unfilter: dict(rows=octets(H, 3 * W + 1, below=5), step=3),
        png_filters.filter_rows: dict(rows=octets(H, 3 * W), kind=5, step=3, out=octets(H, 3 * W + 1)),
        png_filters.pack_bits: dict(indices=octets(H, W), depth=2, out=octets(H, 3)),
        ssim.same: dict(first=colors(H, W), second=colors(H, W)),
        ssim.to_light: dict(pixels=colors(H, W), decode=floats(256, 256), out=floats(3, H, W)),
        ssim.compare: dict(
            original=floats(3, H, W), distorted=floats(3, H, W), box=(0, H, 0, W), channels=filled(3, 2),
            opsin=floats(24), taps=floats(5), sums=np.zeros((2, 3, 6)), reduced=floats(2, 3, 2, 3),
        ),
        lz77_parse.parse: dict(
            data=octets(N), start=0, stride=W, depth=4, passes=1, margin=0, tokens=np.zeros(N + 1, np.uint32)
        ),
        huffman.write_deflate: dict(tokens=np.array([7, 257, 256], np.uint32), final=True, out=octets(31)),
    }  # fmt: skip


def call(kernel, **changes):
    return kernel(**valid_calls()[kernel] | changes)


def label(value):
    if isinstance(value, dict):
        return "+".join(value)
    return getattr(value, "__name__", None)


KERNELS = list(valid_calls())
ARRAYS = [
    (kernel, name, array.ndim)
    for kernel, arguments in valid_calls().items()
    for name, array in arguments.items()
    if isinstance(array, np.ndarray)
]
AXES = [(kernel, name, axis) for kernel, name, dimensions in ARRAYS for axis in range(dimensions)]
# The axes whose length no other argument fixes, or only after rounding.
MAY_BE_EMPTY = {
    (dct.tokenize, "coefficients", 0),
    (huffman.write_jpeg, "tokens", 0),
    (convert.renumber, "indices", 0),
    (convert.count_indices, "indices", 0),
    (diffusion.project, "points", 0),
}
MAY_BE_SHORTER = MAY_BE_EMPTY | {
    (lloyd.divide, "centers", 0),
    (importance.hold, "flats", 0),
    (regions.merge_small, "indices", 0),
    (regions.merge_small, "indices", 1),
    (png_filters.unfilter, "rows", 0),
    (png_filters.pack_bits, "indices", 1),
    (lz77_parse.parse, "data", 0),
}


@pytest.mark.parametrize("kernel", KERNELS, ids=label)
def test_valid_calls_pass(kernel):
    call(kernel)


def test_every_kernel_has_a_valid_call_and_a_docstring():
    modules = {sys.modules[kernel.__module__] for kernel in KERNELS if kernel is not lossy_encode}
    public = {value for module in modules for name, value in vars(module).items() if callable(value) and name[0] != "_"}
    assert public == set(KERNELS) - {lossy_encode}
    assert all(kernel.__doc__ for kernel in public)


@pytest.mark.parametrize(("kernel", "name", "axis"), [case for case in AXES if case not in MAY_BE_SHORTER], ids=label)
def test_an_array_that_is_one_short_is_refused(kernel, name, axis):
    with pytest.raises(ValueError):
        call(kernel, **{name: np.delete(valid_calls()[kernel][name], -1, axis).copy()})


@pytest.mark.parametrize(("kernel", "name", "axis"), [case for case in AXES if case not in MAY_BE_EMPTY], ids=label)
def test_an_empty_array_is_refused(kernel, name, axis):
    with pytest.raises(ValueError):
        call(kernel, **{name: valid_calls()[kernel][name].take([], axis)})


@pytest.mark.parametrize("side", [H, W])
@pytest.mark.parametrize(
    "kernel",
    [kernel for kernel in KERNELS if any(np.shape(a)[-2:] == (H, W) for a in valid_calls()[kernel].values())],
    ids=label,
)
def test_an_empty_picture_is_refused_even_if_the_shapes_agree(kernel, side):
    emptied = {
        name: np.zeros([0 if length == side else length for length in array.shape], array.dtype)
        for name, array in valid_calls()[kernel].items()
        if np.ndim(array) > 1
    }
    with pytest.raises(ValueError):
        call(kernel, **emptied)


@pytest.mark.parametrize(
    ("kernel", "name"),
    [
        (kernel, name)
        for kernel, name, _ in ARRAYS
        if name != "flats" and (kernel, name) != (convert.look_up, "indices")
    ],
    ids=label,
)
def test_rows_with_gaps_are_refused(kernel, name):
    with pytest.raises(ValueError, match="contiguous"):
        call(kernel, **{name: valid_calls()[kernel][name].repeat(2, axis=-1)[..., ::2]})


@pytest.mark.parametrize(("count", "width"), [(0, 16), (-1, 16), (257, 16), (K, 0), (K, 4096)])
@pytest.mark.parametrize("kernel", [kernel for kernel, name, _ in ARRAYS if name == "tables"], ids=label)
def test_a_table_with_counts_out_of_range_is_refused(kernel, count, width):
    with pytest.raises(ValueError, match="index_centers"):
        call(kernel, tables=tables_with(count, width))


@pytest.mark.parametrize(
    ("kernel", "changes"),
    [
        (convert.look_up, dict(indices=ending_in(K, H, W))),
        (convert.renumber, dict(indices=ending_in(K, N))),
        (dbs.weighted_errors, dict(indices=ending_in(K, H, W))),
        (dbs.gather, dict(indices=ending_in(K, H, W))),
        (dbs.descend, dict(indices=ending_in(K, H, W))),
        (lloyd.assign, dict(labels=ending_in(K, N))),
        (lloyd.iterate, dict(labels=ending_in(K, N))),
        (lloyd.measure, dict(labels=ending_in(K, N))),
        (regions.merge_small, dict(indices=ending_in(K, H, W))),
        (regions.mend_edges, dict(indices=ending_in(K, H, W))),
        (points.reassign, dict(labels=np.full(N, -1, np.intp))),
        (points.add_up, dict(labels=ending_in(K, N).astype(np.intp))),
        (lz77_rdo.choose, dict(nearest=ending_in(K, H, W))),
        (lz77_rdo.choose, dict(tables=tables_of(floats(K + 1, 4)))),
        (lzw.encode, dict(wanted=filled(6, H, W))),
        (lzw.encode, dict(before=ending_in(K, H, W))),
        (lzw.encode, dict(keep=K)),
        (lossy_encode, dict(bits=8, wanted=ending_in(K, H, W))),
        (lossy_encode, dict(bits=8, before=ending_in(K, H, W))),
        (lossy_encode, dict(bits=8, tables=tables_of(floats(K + 1, 4)))),
        (lossy_encode, dict(points=floats(256, 4), tables=tables_of(floats(K + 1, 4)))),
        (lossy_encode, dict(transparent=K)),
        (nearest.map_nearest, dict(transparent=K)),
        (png_filters.pack_bits, dict(indices=ending_in(K, H, W))),
    ],
    ids=label,
)
def test_an_index_past_the_palette_is_refused(kernel, changes):
    with pytest.raises(ValueError):
        call(kernel, **changes)


@pytest.mark.parametrize(
    ("kernel", "changes"),
    [
        (dbs.gather, dict(out=np.zeros(257))),
        (lloyd.index_centers, dict(centers=floats(257, 4), colors=colors(257))),
        (lloyd.assign, dict(centers=floats(257, 4))),
        (lloyd.iterate, dict(centers=floats(257, 4), free=floats(257, 4))),
        (lloyd.measure, dict(shapes=floats(257, 10))),
        (lloyd.divide, dict(centers=floats(257, 4))),
        (lloyd.merge_costs, dict(centers=floats(257, 4))),
        (lz77_rdo.choose, dict(points=floats(257, 4))),
        (lossy_encode, dict(points=floats(257, 4))),
    ],
    ids=label,
)
def test_more_than_256_centers_are_refused(kernel, changes):
    with pytest.raises(ValueError, match="256"):
        call(kernel, **changes)


@pytest.mark.parametrize(
    ("kernel", "changes"),
    [
        (convert.to_rgba, dict(channels=0, samples=octets(H, 0))),
        (convert.to_rgba, dict(channels=5, samples=octets(H, 5 * W))),
        (dbs.descend, dict(first=-1)),
        (dbs.descend, dict(last=H + 1)),
        (dbs.descend, dict(first=3, last=2)),
        (dbs.descend, dict(fields=floats(5, *FIELD), filters=floats(5, 256))),
        (diffusion.diffuse, dict(top=-1)),
        (diffusion.diffuse, dict(top=sys.maxsize)),
        (diffusion.order, dict(top=-1)),
        (diffusion.order, dict(thresholds=np.zeros((6, 6), np.uint16))),
        (diffusion.order, dict(spacing=3)),
        (diffusion.order, dict(steps=0)),
        (histogram.sample, dict(stride=0)),
        (histogram.sample, dict(slots=np.zeros(64, np.int32))),
        (histogram.merge, dict(slots=np.zeros(64, np.int32))),
        (histogram.merge, dict(keys=colors(0), sums=np.zeros((0, 7)))),
        (lz77_rdo.choose, dict(loose_lanes=0)),
        (lz77_rdo.choose, dict(exact_lanes=0)),
        (lz77_rdo.choose, dict(loose_lanes=12)),
        (lz77_rdo.choose, dict(exact_lanes=24)),
        (lz77_rdo.choose, dict(loose_lanes=1 << 30, exact_lanes=1 << 30)),
        (lz77_rdo.choose, dict(feedback=FEEDBACK | {"left": 0.4})),
        (lz77_rdo.choose, dict(rd_lambda=0)),
        (lzw.encode, dict(bits=1)),
        (lzw.encode, dict(bits=9)),
        (lzw.encode, dict(keep=-2)),
        (nearest.map_nearest, dict(distance=3)),
        (nearest.map_nearest, dict(transparent=-2)),
        (png_filters.unfilter, dict(step=0)),
        (png_filters.unfilter, dict(step=10)),
        (png_filters.unfilter, dict(step=4)),
        (png_filters.unfilter, dict(rows=filled(5, H, 4))),
        (png_filters.filter_rows, dict(step=0)),
        (png_filters.filter_rows, dict(kind=7)),
        (png_filters.filter_rows, dict(rows=octets(H, 2), out=octets(H, 3))),
        (png_filters.pack_bits, dict(depth=0)),
        (png_filters.pack_bits, dict(depth=3, out=octets(H, 4))),
        (ssim.compare, dict(box=(-1, H, 0, W))),
        (ssim.compare, dict(box=(0, H + 1, 0, W))),
        (ssim.compare, dict(box=(0, H, -1, W))),
        (ssim.compare, dict(box=(0, H, 0, W + 1))),
        (ssim.compare, dict(box=(0, H, 5, 4))),
        (ssim.compare, dict(channels=filled(4, 2))),
        (ssim.compare, dict(channels=filled(1, 7), sums=np.zeros((7, 3, 6)), reduced=floats(2, 3, 1, 1))),
        (lz77_parse.parse, dict(start=-1, tokens=np.zeros(2 * N, np.uint32))),
        (lz77_parse.parse, dict(start=N)),
        (lz77_parse.parse, dict(stride=0)),
        (lz77_parse.parse, dict(depth=0)),
        (lz77_parse.parse, dict(passes=0)),
        (huffman.write_deflate, dict(tokens=np.array([286, 256], np.uint32))),
        (huffman.write_deflate, dict(tokens=np.array([257 | 30 << 9, 256], np.uint32))),
    ],
    ids=label,
)
def test_a_setting_out_of_range_is_refused(kernel, changes):
    with pytest.raises(ValueError):
        call(kernel, **changes)


def test_a_tile_may_be_512_wide_and_no_wider():
    def compare(width):
        tile, reduced = floats(3, H, width), floats(2, 3, 2, -(-width // 4))
        call(ssim.compare, original=tile, distorted=tile, reduced=reduced, box=(0, H, 0, width))

    compare(512)
    with pytest.raises(ValueError, match="512"):
        compare(513)


@pytest.mark.parametrize("name", ["wanted", "before"])
def test_lzw_does_not_write_over_its_indices(name):
    out = octets(2 * N + 8)
    with pytest.raises(ValueError, match="overlaps"):
        call(lzw.encode, out=out, **{name: out[-N:].reshape(H, W)})


def test_lossy_lzw_without_weights_is_lossless():
    plain, lossy = filled(0, 2 * N + 8), filled(0, 2 * N + 8)
    assert call(lzw.encode, out=plain) == call(lossy_encode, out=lossy, weights=filled(0, H, W))
    assert np.array_equal(plain, lossy)


def test_hash_slots_need_not_be_zeroed():
    assert call(histogram.sample, slots=np.full(128, 1 << 30, np.int32)) == N


@pytest.mark.parametrize("value", [np.nan, -np.nan, np.inf, -np.inf, 1e9, -1e30])
@pytest.mark.parametrize(
    ("kernel", "result"),
    [
        (dbs.descend, "indices"),
        (diffusion.diffuse, "indices"),
        (diffusion.order, "indices"),
        (lloyd.assign, "labels"),
        (lloyd.divide, "labels"),
        (lloyd.iterate, "labels"),
        (lloyd.merge_costs, "partners"),
        (lz77_rdo.choose, "indices"),
        (lossy_encode, "wanted"),
        (nearest.map_nearest, "out"),
    ],
    ids=label,
)
def test_absurd_floats_still_give_indices_in_the_palette(kernel, result, value):
    for name, array in valid_calls()[kernel].items():
        if isinstance(array, np.ndarray) and array.dtype == np.float32 and name != "tables":
            for step in 1, 3:
                arguments = valid_calls()[kernel]
                arguments[name].flat[::step] = value
                kernel(**arguments)
                assert arguments[result].max() < K


STREAMS = {
    "stored": deflated(octets(300).tobytes(), level=0),
    "fixed": deflated(octets(300).tobytes(), strategy=zlib.Z_FIXED),
    "dynamic": deflated(octets(900).tobytes()),
}


@pytest.mark.parametrize("stream", STREAMS.values(), ids=STREAMS)
def test_a_deflate_stream_needs_all_its_bytes_and_no_more(stream):
    start, end = deflate_blocks.last_block(stream)
    assert (start, (end + 7) // 8) == (0, len(stream))
    assert deflate_blocks.last_block(stream + b"\xff" * 4) == (start, end)
    for size in range(len(stream)):
        with pytest.raises(ValueError):
            deflate_blocks.last_block(stream[:size])


@pytest.mark.parametrize("stream", STREAMS.values(), ids=STREAMS)
def test_a_damaged_deflate_stream_is_refused_or_ends_within_its_bytes(stream):
    for bit in range(8 * len(stream)):
        damaged = bytearray(stream)
        damaged[bit // 8] ^= 1 << bit % 8
        with suppress(ValueError):
            assert deflate_blocks.last_block(damaged)[1] <= 8 * len(stream)


def test_every_kernel_runs_on_a_small_stack():
    # In a process of its own, since an overflow would end it.
    done = subprocess.run([sys.executable, __file__], capture_output=True, text=True, check=True)
    assert int(done.stdout) == len(KERNELS)


if __name__ == "__main__":
    threading.stack_size(256 * 1024)  # half of what macOS gives a thread
    threading.Thread(target=lambda: print(len([call(kernel) for kernel in KERNELS]))).start()
