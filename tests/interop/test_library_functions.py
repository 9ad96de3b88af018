"""The decorator on functions of SciPy, scikit-image and scikit-learn changes nothing they do."""

import numpy as np
import pytest

from support.decorated import assert_decorator_changes_nothing
from support.optional import library

N = 24_000


def vector(rng):
    return (rng.normal(1, 2, N),)


def positive(rng):
    return (rng.uniform(0.1, 4, N),)


def two_positive(rng):
    return positive(rng) + positive(rng)


def related(rng):
    (x,) = vector(rng)
    return x, x + rng.normal(size=N)


def table(rng):
    return (rng.gamma(2, size=(600, 40)),)


def two_tables(rng):
    return table(rng) + table(rng)


def table_with_gaps(rng):
    return (np.where(rng.random((600, 40)) < 0.01, np.nan, *table(rng)),)


def grey(rng):
    return (rng.random((150, 160)),)


def two_greys(rng):
    (image,) = grey(rng)
    return image, 0.8 * image + 0.2 * grey(rng)[0]


def colour(rng):
    return (rng.random((150, 160, 3)),)


def colour_bytes(rng):
    image = rng.integers(0, 256, (150, 160, 3), np.uint8)
    image[0], image[1] = 0, 128  # Black and grey have no hue.
    return (image,)


def two_lab_images(rng):
    return tuple(rng.uniform((0, -80, -80), (100, 80, 80), (2, 150, 160, 3)))


def blobs(rng):
    return (rng.random((150, 160)) < 0.4,)


def two_labellings(rng):
    return tuple(rng.integers(0, 5, (2, N)))


def labels_and_scores(rng):
    scores = rng.random(N)
    return (rng.random(N) < scores).astype(int), scores


def case(name, make_arguments, tolerance=0, **options):
    """The tolerance is in epsilons. With none, the bits must be the same."""
    label = " ".join([name, *options])
    return pytest.param(name, make_arguments, tolerance, options, id=label)


SCIPY = [
    case("scipy.special.logsumexp", table, 8, axis=1),
    case("scipy.special.softmax", table, 32, axis=0),
    case("scipy.special.log_softmax", table, 8, axis=1),
    case("scipy.special.ndtr", vector, 8),
    case("scipy.special.expit", vector, 8, out=np.empty(N)),
    case("scipy.stats.zscore", table, 64),
    case("scipy.stats.zscore", table_with_gaps, 64, nan_policy="omit"),
    case("scipy.stats.skew", table, 256),
    case("scipy.stats.gmean", positive, 16),
    case("scipy.stats.entropy", two_positive, 32),
    case("scipy.stats.describe", positive, 1024),
    case("scipy.stats.rankdata", vector),
    case("scipy.stats.boxcox", vector, raises=ValueError),
    case("scipy.spatial.distance.cosine", related, 128),
    case("scipy.spatial.distance.jensenshannon", two_positive, 32),
    case("scipy.integrate.simpson", positive, 16, dx=0.1),
    case("scipy.integrate.cumulative_trapezoid", positive, 128, initial=0),
    case("scipy.signal.detrend", table, 32, type="constant"),
    case("scipy.signal.hilbert", vector, 16),
    case("scipy.ndimage.gaussian_filter", grey, 8, sigma=2, output=np.empty((150, 160))),
    case("scipy.linalg.toeplitz", lambda rng: (rng.random(N), rng.random(3))),
    case("scipy.linalg.cholesky", lambda rng: (-rng.random((150, 150)),), raises=ValueError),
    case("scipy.sparse.csr_array", lambda rng: (blobs(rng)[0] * 1.5,)),
]
SCIKIT_IMAGE = [
    case("skimage.color.rgb2hsv", colour_bytes),
    case("skimage.color.hsv2rgb", colour),
    case("skimage.color.rgb2lab", colour, 256),
    case("skimage.color.rgb2gray", colour_bytes, 4),
    case("skimage.color.rgb2hsv", grey, raises=ValueError),
    case("skimage.color.deltaE_ciede2000", two_lab_images, 128),
    case("skimage.exposure.adjust_gamma", colour, 8, gamma=2.2),
    case("skimage.exposure.adjust_sigmoid", colour, 8),
    case("skimage.exposure.rescale_intensity", grey, in_range=(0.2, 0.7)),
    case("skimage.exposure.equalize_hist", grey, 4),
    case("skimage.util.img_as_ubyte", colour),
    case("skimage.util.view_as_blocks", grey, block_shape=(10, 8)),
    case("skimage.util.random_noise", grey, rng=np.random.default_rng(2)),
    case("skimage.metrics.structural_similarity", two_greys, 64, data_range=1, full=True),
    case("skimage.metrics.peak_signal_noise_ratio", two_greys, 8),
    case("skimage.filters.sobel", grey, 4),
    case("skimage.filters.gaussian", grey, 8, sigma=1.5, out=np.empty((150, 160))),
    case("skimage.filters.threshold_otsu", grey, 4),
    case("skimage.restoration.denoise_tv_chambolle", grey, 16, max_num_iter=5),
    case("skimage.transform.integral_image", colour_bytes),
    case("skimage.measure.label", blobs, return_num=True),
]
SCIKIT_LEARN = [
    case("sklearn.metrics.mean_squared_error", related, 8),
    case("sklearn.metrics.mean_squared_error", lambda r: (r.random(N), [1]), raises=ValueError),
    case("sklearn.metrics.r2_score", related, 8),
    case("sklearn.metrics.mean_poisson_deviance", two_positive, 16),
    case("sklearn.metrics.log_loss", labels_and_scores, 16),
    case("sklearn.metrics.roc_auc_score", labels_and_scores, 16),
    case("sklearn.metrics.confusion_matrix", two_labellings),
    case("sklearn.metrics.f1_score", two_labellings, 4, average="macro"),
    case("sklearn.metrics.pairwise.euclidean_distances", two_tables, 32),
    case("sklearn.metrics.pairwise.cosine_similarity", two_tables, 16),
    case("sklearn.metrics.pairwise.rbf_kernel", two_tables, 64),
    case("sklearn.preprocessing.scale", table, 64),
    case("sklearn.preprocessing.minmax_scale", table, copy=False),
    case("sklearn.preprocessing.robust_scale", table_with_gaps, 4),
    case("sklearn.preprocessing.normalize", table, 8, return_norm=True),
    case("sklearn.preprocessing.normalize", table_with_gaps, raises=ValueError),
    case("sklearn.preprocessing.binarize", table, threshold=2.0),
    case("sklearn.utils.extmath.softmax", table, 16, copy=False),
    case("sklearn.covariance.empirical_covariance", table, 64),
    case("sklearn.model_selection.train_test_split", related, random_state=0),
]


@pytest.mark.filterwarnings("ignore:`skimage.*` is deprecated")
@pytest.mark.parametrize(
    ("name", "make_arguments", "tolerance", "options"), SCIPY + SCIKIT_IMAGE + SCIKIT_LEARN
)
def test_function(name, make_arguments, tolerance, options):
    module, _, function = name.rpartition(".")
    function = getattr(library(module), function)
    assert_decorator_changes_nothing(function, make_arguments, tolerance, **options)


@pytest.mark.parametrize(("name", "tolerance"), [("StandardScaler", 64), ("MinMaxScaler", 0)])
def test_a_method_that_fits_its_estimator(name, tolerance):
    scaler = getattr(library("sklearn.preprocessing"), name)
    assert_decorator_changes_nothing(scaler.fit, lambda rng: (scaler(), *table(rng)), tolerance)
