import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from samples import FLOWER, distinct, gap, logo, photo, soft_disc
from sklearn import cluster, datasets, metrics, mixture

import colorquant
from colorquant import ColorquantError, plots
from colorquant.cluster import engine

FOUR = [(1, 1), (2, 1), (4, 3), (5, 4)]
BLOBS = datasets.make_blobs(n_samples=300, centers=4, cluster_std=0.60, random_state=0)[0]
IRIS = datasets.load_iris().data


def test_the_worked_example_step_by_step():
    result = colorquant.kmeans(FOUR, 2, init=FOUR[:2])
    first, second, third = result.steps
    assert first.distances.T.round(2).tolist() == [[0, 1, 3.61, 5], [1, 0, 2.83, 4.24]]
    assert first.labels.tolist() == [0, 1, 1, 1]
    assert second.centers.round(2).tolist() == [[1, 1], [3.67, 2.67]]
    assert second.labels.tolist() == third.labels.tolist() == result.labels.tolist() == [0, 0, 1, 1]
    assert result.centers.tolist() == [[1.5, 1], [4.5, 3.5]] and result.inertia == 1.5


@pytest.mark.parametrize("init", ["k-means++", "random"])
def test_blobs_are_partitioned_as_by_scikit_learn(init):
    theirs = cluster.KMeans(4, n_init=10, random_state=0).fit_predict(BLOBS)
    assert metrics.adjusted_rand_score(colorquant.kmeans(BLOBS, 4, init=init).labels, theirs) == 1


def test_elbows_of_the_classic_data_sets():
    blobs, iris = colorquant.elbow(BLOBS), colorquant.elbow(IRIS)
    assert (blobs.k, blobs.weak, iris.k) == (4, False, 3)
    assert round(iris.inertias[2], 2) == round(colorquant.kmeans(IRIS, 3).inertia, 2) == 78.85
    assert colorquant.elbow(BLOBS, 8, criterion="silhouette").k == 4


def test_a_flat_graphic_has_its_own_number_of_colors_and_a_photo_a_weak_knee():
    graphic = logo(["#e10600", "#0057b8", "#ffd100", "#111111", "#e15000"])
    assert colorquant.elbow(graphic).k == len(colorquant.extract_palette(graphic, "auto")) == 6
    assert len(colorquant.quantize(graphic, "auto").palette) == 6
    assert "weak knee" in colorquant.quantize(photo(), "auto").warnings[0]
    assert colorquant.elbow(np.zeros((5, 5), np.uint8)).k == 1


@given(
    st.integers(0, 1000),
    st.integers(1, 6),
    st.integers(1, 5),
    st.sampled_from(["euclidean", "sqeuclidean", "manhattan", "cosine"]),
)
def test_a_result_is_a_fixed_point_of_its_distance(seed, k, dimensions, distance):
    points = np.random.default_rng(seed).normal(size=(40, dimensions + 1))
    result = colorquant.kmeans(points, k, distance=distance, seed=seed, restarts=1)
    table = metrics.pairwise_distances(points, result.centers, metric=distance)
    assert np.allclose(result.steps[-1].distances, table) and np.array_equal(result.labels, table.argmin(axis=1))
    for label, center in enumerate(result.centers):
        members = points[result.labels == label]
        if distance == "cosine":
            total = (members / np.linalg.norm(members, axis=1, keepdims=True)).sum(axis=0)
            assert np.allclose(center, total / np.linalg.norm(total))
        else:
            assert np.allclose(center, (np.median if distance == "manhattan" else np.mean)(members, axis=0))


def test_an_empty_cluster_is_refilled():
    assert sorted(colorquant.kmeans(FOUR, 3, init=[(1, 1), (99, 99), (-99, 0)]).labels) in ([0, 0, 1, 2], [0, 0, 2, 1])


@pytest.mark.parametrize("k", [3, 16, 40])
def test_the_tuned_engine_ends_where_the_textbook_would_stay(k):
    points = np.random.default_rng(k).random((2000, 4), np.float32)
    clusters = engine.optimize(engine.divide(points, np.ones(2000, np.float32), k), engine.Schedule(300, 0, 3))
    error = clusters.assign().sum()
    assert error == pytest.approx(colorquant.kmeans(points, k, init=clusters.centers).inertia, rel=2e-3)
    assert error < 1.02 * colorquant.kmeans(points, k, restarts=2).inertia


@pytest.mark.parametrize(
    "call",
    [
        lambda: colorquant.kmeans([], 1),
        lambda: colorquant.kmeans(FOUR, 5),
        lambda: colorquant.kmeans([(1, np.nan)], 1),
        lambda: colorquant.kmeans([(1, 2), (3,)], 1),
        lambda: colorquant.kmeans(FOUR, 2, init=[(1, 1)]),
        lambda: colorquant.kmeans(FOUR, 2, distance="taxi"),
        lambda: colorquant.elbow(FOUR, criterion="gap"),
        lambda: colorquant.quantize(photo(), 4, method=cluster.DBSCAN(0.01)),
        lambda: colorquant.quantize(photo(), 4, method=cluster.Birch(n_clusters=None)),
    ],
)
def test_bad_points_and_settings_are_refused(call):
    with pytest.raises(ColorquantError):
        call()


@pytest.mark.parametrize(
    "options",
    [
        *({"method": name} for name in ("full", "minibatch", "divisive", "agglomerative", "fuzzy")),
        {"method": cluster.BisectingKMeans()},
        {"method": mixture.GaussianMixture()},
        {"distance": "manhattan"},
        {"sample": 300},
    ],
    ids=str,
)
def test_every_method_gives_n_colors_reproducibly(options):
    result = colorquant.quantize(photo(), 12, seed=5, **options)
    assert (
        len(distinct(result.to_array())) == 12
        and gap(result, photo()).mean() < 2 * gap(colorquant.quantize(photo(), 12), photo()).mean()
    )
    assert result.palette == colorquant.quantize(photo(), 12, seed=5, **options).palette
    assert len(distinct(colorquant.quantize(soft_disc(), 5, **options).to_array())) == 5


def test_a_clusterer_gets_exactly_the_sample():
    sizes = []

    class Spy(cluster.KMeans):
        def fit_predict(self, points):
            sizes.append(points.shape)
            return super().fit_predict(points)

    assert len(colorquant.quantize(FLOWER, method=Spy(5), sample=777).palette) == 5 and sizes == [(777, 3)]


def test_manhattan_takes_medians_and_maps_by_its_own_distance():
    assert colorquant.quantize([[0, 10, 11, 12, 250]], 1, space="rgb", distance="manhattan").palette.hex == ["#0b0b0b"]
    choices = [(60, 60, 60), (130, 0, 0)]
    assert colorquant.quantize([(0, 0, 0)], palette=choices, space="rgb").indices.tolist() == [0]
    assert colorquant.quantize([(0, 0, 0)], palette=choices, space="rgb", distance="manhattan").indices.tolist() == [1]


def test_cosine_groups_by_hue_at_the_mean_brightness_and_keeps_black():
    pixels = [(40, 0, 0), (240, 0, 0), (0, 0, 100), (0, 0, 200), (0, 0, 0)]
    result = colorquant.quantize(pixels, 3, space="rgb", distance="cosine")
    assert result.to_array().tolist() == [[140, 0, 0]] * 2 + [[0, 0, 150]] * 2 + [[0, 0, 0]]
    assert len(set(colorquant.quantize(photo(), 64, distance="cosine").palette.hex)) == 64


def test_the_color_space_figure_shows_the_sample_twice_and_the_centroids():
    result = colorquant.quantize(FLOWER, 16)
    figure = plots.colorspace(FLOWER, result)
    titles = [part.get_suptitle() for part in figure.subfigs]
    assert titles == ["Input color space: 16 million possible colors", "Reduced color space: 16 colors"]
    assert [(axes.get_xlabel(), axes.get_ylabel(), axes.get_xlim()) for axes in figure.axes] == [
        ("Red", "Green", (0, 1)),
        ("Red", "Blue", (0, 1)),
    ] * 2
    pixels, centroids = figure.axes[3].collections
    assert len(pixels.get_offsets()) == 10_000
    assert np.allclose(centroids.get_offsets(), result.palette.colors[:, ::2] / 255)
    assert distinct(np.rint(pixels.get_facecolors()[:, :3] * 255)) == distinct(result.palette.colors)


def test_the_other_figures_show_their_data():
    result = colorquant.quantize(photo(), 5)
    original, reduced, bars = plots.comparison(photo(), result).axes
    assert np.array_equal(original.images[0].get_array()[..., :3], photo())
    assert np.array_equal(reduced.images[0].get_array()[..., :3], result.to_array())
    assert sum(bar.get_height() for bar in bars.patches) == pytest.approx(100)
    assert plots.elbow(colorquant.elbow(BLOBS, 8)).axes[0].collections[0].get_offsets()[0, 0] == 4
    run = colorquant.kmeans(FOUR, 2, init=FOUR[:2])
    assert np.array_equal(plots.clusters(run).axes[0].collections[1].get_offsets(), run.centers)
    assert len(plots.steps(run).axes) == 3 and plots.steps(run)._repr_png_().startswith(b"\x89PNG")


def test_a_comparison_titles_each_result_with_its_colors_bytes_and_error():
    pixels = photo()
    results = [colorquant.quantize(pixels, count) for count in (2, 8, 32)]
    titles = [axes.get_title() for axes in plots.comparison(pixels, *results).axes if axes.images]
    errors = [((result.to_array() - pixels.astype(float)) ** 2).sum(axis=2).mean() for result in results]
    assert titles[1:] == [
        f"{len(result.palette)} colors, {len(result.encode()):,} bytes, MSE {error:,.1f}"
        for result, error in zip(results, errors, strict=True)
    ]


@pytest.mark.parametrize(("space", "word"), [("rgb", "RGB"), ("perceptual", "perceptual")])
def test_the_elbow_names_its_space(space, word):
    assert word in plots.elbow(colorquant.elbow(photo(), 4, space=space)).axes[0].get_ylabel()


@pytest.mark.parametrize("count", [16, 40])
def test_each_cluster_has_its_own_color(count):
    centers = plots.clusters(colorquant.kmeans(BLOBS, count, restarts=1)).axes[0].collections[1]
    assert len(np.unique(centers.get_facecolors(), axis=0)) == count


def test_full_and_minibatch_cluster_the_same_sample(monkeypatch):
    samples = []
    for name in ("KMeans", "MiniBatchKMeans"):
        monkeypatch.setattr(f"sklearn.cluster.{name}.fit_predict", lambda _, x: samples.append(x) or x[:, 0] > 0.3)
    for method in ("full", "minibatch"):
        colorquant.quantize(FLOWER, 2, method=method)
    assert len(samples[0]) == 10_000 and np.array_equal(*samples)


@pytest.mark.parametrize("distance", ["euclidean", "manhattan"])
def test_many_points_end_at_a_fixed_point_and_keep_a_tiny_far_cluster(distance):
    points = np.vstack([photo(200, 150).reshape(-1, 3) / 255, np.full((3, 3), 900)])
    result = colorquant.kmeans(points, 6, distance=distance, restarts=2)
    assert np.array_equal(result.labels, metrics.pairwise_distances_argmin(points, result.centers, metric=distance))
    assert np.array_equal(result.steps[-1].labels, result.labels) and [900] * 3 in result.centers.tolist()


def test_each_step_on_a_photo_is_scikit_learns():
    points = photo(80, 60).reshape(-1, 3) + np.random.default_rng(0).random((4800, 3))
    ours = colorquant.kmeans(points, 12, init=points[::400])
    theirs = cluster.KMeans(12, init=points[::400], n_init=1, tol=0).fit(points)
    assert np.array_equal(ours.labels, theirs.labels_) and len(ours.steps) == theirs.n_iter_


def test_the_elbows_sums_are_true_for_a_photo_and_for_its_floats():
    pixels = photo(200, 150)
    points = pixels.reshape(-1, 3) / 255
    for curve in (colorquant.elbow(pixels, 64, space="rgb"), colorquant.elbow(points, 6)):
        true = cluster.KMeans(curve.ks[-1], n_init=2, random_state=0).fit(points).inertia_
        assert curve.inertias[-1] == pytest.approx(true, rel=0.03)


def test_every_plot_draws_into_a_given_figure():
    run, curve = colorquant.kmeans(FOUR, 2), colorquant.elbow(BLOBS, 5, criterion="silhouette")
    subjects = {
        plots.colorspace: photo(),
        plots.comparison: photo(),
        plots.clusters: run,
        plots.steps: run,
        plots.elbow: curve,
    }
    for plot, subject in subjects.items():
        figure = Figure((5, 4))
        assert plot(subject, figure=figure) is figure and figure.axes and figure.get_figwidth() == 5
    assert np.array_equal(figure.axes[0].lines[0].get_ydata(), curve.silhouettes, equal_nan=True)


def test_a_comparison_takes_titles_and_resized_results():
    results = [colorquant.quantize(photo(), 4, resize=size) for size in (None, 37, (99, 31))]
    for titles, first in ((["a", "b", "c"], "Original image"), (["source", "a", "b", "c"], "source")):
        panels = [axes for axes in plots.comparison(photo(), *results, titles=titles).axes if axes.images]
        assert [axes.get_title().splitlines()[0] for axes in panels] == [first, "a", "b", "c"]
    assert np.array_equal(panels[3].images[0].get_array()[..., :3], results[2].to_array())


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: plots.comparison(photo().reshape(-1, 3)), "list of pixels"),
        (lambda: plots.comparison(photo(), colorquant.quantize(photo(50, 50))), "sizes differ"),
        (lambda: plots.comparison(photo(), titles=["a", "b", "c"]), "`titles` takes"),
        (lambda: plots.comparison(photo(), figure=Figure().add_subplot()), "`figure` takes"),
    ],
)
def test_what_cannot_be_drawn_is_named(call, cause):
    with pytest.raises(ColorquantError, match=cause):
        call()


def test_a_scatter_of_a_photo_is_a_small_svg(tmp_path):
    for figure in (plots.colorspace(FLOWER), plots.clusters(colorquant.kmeans(photo().reshape(-1, 3), 8))):
        figure.savefig(tmp_path / "a.svg")
        assert (tmp_path / "a.svg").stat().st_size < 10**6
