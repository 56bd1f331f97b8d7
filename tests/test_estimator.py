import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import CHINA, noise, photo
from sklearn.cluster import KMeans, MiniBatchKMeans
from sklearn.metrics import pairwise_distances
from sklearn.model_selection import GridSearchCV
from sklearn.utils import estimator_checks

from colorquant import ColorquantError, ColorQuantizer, quantize

PIXELS = photo(path=CHINA).reshape(-1, 3)


class OnAnyFeatures(ColorQuantizer):
    """Repeats or drops features, so that the checks that use another number of them run too."""

    def _checked(self, X, reset=False):
        try:
            return super()._checked(X, reset)
        except ColorquantError:
            values = np.asarray(X)
            return values.take([0, 1, 2], axis=1, mode="wrap").astype(float if values.dtype == object else values.dtype)


@estimator_checks.parametrize_with_checks([OnAnyFeatures(3)])
def test_scikit_learns_checks_pass(estimator, check):
    check(estimator)


@given(st.integers(0, 999), st.integers(1, 40), st.sampled_from([1, 3.7]))
def test_labels_and_inertia_are_those_of_the_nearest_centers(seed, count, scale):
    values = scale * np.random.default_rng(seed).random((300, 3))
    model = ColorQuantizer(count).fit(values)
    table = pairwise_distances(values, model.cluster_centers_, metric="sqeuclidean")
    assert np.allclose(table[np.arange(300), model.labels_], table.min(axis=1), atol=1e-6)
    assert model.inertia_ == -model.score(values) == pytest.approx(table.min(axis=1).sum(), rel=1e-4)
    assert np.array_equal(model.transform(values), model.cluster_centers_[model.predict(values)])


@pytest.mark.parametrize("space", ["rgb", "perceptual"])
@pytest.mark.parametrize(
    "values", [PIXELS, PIXELS.astype(int), PIXELS / 255, PIXELS * np.uint16(257)], ids=lambda x: x.dtype.name
)
def test_every_scale_gives_the_palette_of_quantize(values, space):
    model, result = ColorQuantizer(8, space=space).fit(values), quantize(PIXELS, 8, space=space)
    assert model.palette_.swatches == result.palette.swatches
    assert np.allclose(model.cluster_centers_ * 255 / values.max(), result.palette.colors)
    assert model.inertia_ == pytest.approx(np.square(model.cluster_centers_[model.labels_] - values).sum(), rel=1e-4)
    assert model.transform(PIXELS).dtype == np.uint8 and np.array_equal(model.transform(PIXELS), result.to_array())


def test_the_error_is_under_minibatchs_and_near_the_least_for_few_colors():
    assert ColorQuantizer(16).fit(PIXELS).inertia_ < MiniBatchKMeans(16, random_state=0).fit(PIXELS).inertia_
    for count in (3, 4, 6):
        assert (
            ColorQuantizer(count).fit(PIXELS).inertia_
            < 1.005 * KMeans(count, n_init=8, random_state=0).fit(PIXELS).inertia_
        )


def test_a_table_keeps_its_columns():
    table = pd.DataFrame(PIXELS, columns=list("rgb"))
    assert list(ColorQuantizer().set_output(transform="pandas").fit_transform(table)) == list("rgb")


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: ColorQuantizer(0).fit(PIXELS), "`n_colors` takes"),
        (lambda: ColorQuantizer(space="lab").fit(PIXELS), "`space` takes"),
        (lambda: ColorQuantizer().fit(noise(9, 1, 4)[:, 0]), "N×3"),
        (lambda: ColorQuantizer().fit(PIXELS * 4.0).palette_, "from 0 to 1020"),
        (lambda: ColorQuantizer(space="perceptual").fit(PIXELS * 4.0), "floats from 0 to 1"),
    ],
)
def test_misuse_is_named(call, cause):
    with pytest.raises(ColorquantError, match=cause):
        call()


def test_only_using_it_imports_scikit_learn():
    code = "import sys; from colorquant import *; extract_palette([(1, 2, 3)]); print('sklearn' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def test_floats_may_be_levels_too():
    for fitted in (PIXELS, PIXELS.astype(float)):
        model = ColorQuantizer(4).fit(fitted)
        assert np.array_equal(model.predict(PIXELS), model.predict(PIXELS.astype(float))) and len(model.palette_) == 4
    assert model.predict([[1.0, 1.0, 1.0]]) == model.predict([[1, 1, 1]])


def test_a_grid_search_prefers_more_colors():
    search = GridSearchCV(ColorQuantizer(), {"n_colors": [2, 8]}, cv=2).fit(PIXELS)
    assert search.best_params_ == {"n_colors": 8}
