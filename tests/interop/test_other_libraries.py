"""Fused functions that call other libraries, take their objects, or are sent elsewhere by them."""

import importlib.util
import sys

import numpy as np
import pytest

import lanewise as lw
from support import assert_same_bits, run_python
from support.decorated import assert_decorator_changes_nothing, assert_same
from support.optional import library

SHAPE = (150, 160)


def image(rng):
    return (rng.random(SHAPE, np.float32),)


# Other libraries' code, called on intermediate results.


def test_opencv_takes_intermediate_results():
    cv2 = library("cv2")

    def edges(x):
        blurred = cv2.GaussianBlur(x * 2 + 1, (5, 5), 1.2)
        _, mask = cv2.threshold(src=blurred - x, thresh=1.5, maxval=255, type=cv2.THRESH_BINARY)
        small = cv2.resize((mask * x).astype(np.uint8), (80, 75))
        return cv2.merge([x + 1, blurred * 2, mask]) / 2, small // 3

    assert_decorator_changes_nothing(edges, image)


def test_opencv_writes_to_arguments_and_intermediate_results():
    cv2 = library("cv2")

    def draw(x):
        canvas, before = x * 2, x + 1
        shifted = canvas - 1
        cv2.circle(canvas, (80, 70), 30, 5.0, -1)
        cv2.blur(canvas, (3, 3), dst=x)
        return before, shifted, canvas + x

    assert_decorator_changes_nothing(draw, image)


def test_opencv_raises_its_own_error():
    cv2 = library("cv2")

    def convert(x):
        x += 1
        return cv2.cvtColor(x * 2, cv2.COLOR_BGR2GRAY)

    assert_decorator_changes_nothing(convert, image, raises=cv2.error)


def test_numba_reads_and_writes_intermediate_results():
    @library("numba").njit
    def accumulate(x):
        for i in range(1, x.shape[0]):
            for j in range(x.shape[1]):
                x[i, j] += x[i - 1, j]
        return x[-1, -1]

    def body(x):
        y = x * 3
        before = y - 1
        last = accumulate(y)
        return before, y / last, last

    assert_decorator_changes_nothing(body, image)


def test_a_numba_ufunc_takes_intermediate_results():
    gap = library("numba").vectorize(["float32(float32, float32)"])(lambda a, b: abs(a - b))
    assert_decorator_changes_nothing(lambda x: gap(x * x, 1 - x) + x, image)


def test_scipy_filters_and_transforms_intermediate_results():
    fft, ndimage, signal = map(library, ["scipy.fft", "scipy.ndimage", "scipy.signal"])

    def body(x):
        smooth = np.empty_like(x)
        ndimage.uniform_filter(x * x, 3, output=smooth)
        labels, count = ndimage.label(smooth > 0.4)
        filtered = signal.lfilter([0.5, 0.5], [1, -0.25], smooth - x)
        return fft.dct(smooth + 1) * 2, filtered + labels, count

    assert_decorator_changes_nothing(body, image)


def test_scipy_solves_and_searches_with_intermediate_results():
    linalg, sparse, spatial = map(library, ["scipy.linalg", "scipy.sparse", "scipy.spatial"])

    def body(x):
        x = x.astype(float)
        factors = linalg.lu_factor(x[:, :150] + 150 * np.eye(150), overwrite_a=True)
        points = (x * 2).reshape(-1, 3)
        distances, nearest = spatial.cKDTree(points).query(points[:50] + 0.01)
        product = sparse.csr_array(x * (x > 0.9)) @ (x.T + 1)
        return linalg.lu_solve(factors, x - 1) * 2, distances, nearest, product - 1

    assert_decorator_changes_nothing(body, image, 16)


def test_scipy_calls_back_into_the_body():
    integrate = library("scipy.integrate")

    def decay(x):
        rate = x.astype(float).ravel() + 1
        solution = integrate.solve_ivp(lambda t, y: -rate * y, (0, 0.1), rate * 2, t_eval=[0.1])
        return solution.y * 2

    assert_decorator_changes_nothing(decay, image, 64)


def test_pandas_takes_intermediate_results():
    pd = library("pandas")

    def body(x):
        flat = x.ravel()
        frame = pd.DataFrame({"key": (flat * 8).astype(int), "value": flat * 2 + 1})
        peaks = frame.groupby("key")["value"].max()
        return frame, peaks, pd.Series(flat - 1).shift(1).to_numpy() * flat

    assert_decorator_changes_nothing(body, image)


def test_xarray_takes_intermediate_results():
    xr = library("xarray")

    def body(x):
        labelled = xr.DataArray(x * 2, dims=("y", "x"))
        return labelled - labelled.max("y"), labelled.T.values + 1

    assert_decorator_changes_nothing(body, image)


def test_pytorch_shares_the_memory_of_intermediate_results():
    torch = library("torch")

    def body(x):
        y = x - 0.5
        before = y * 2
        torch.from_numpy(y).relu_()
        return before, y + 1, torch.as_tensor(y * 3).flip(0), torch.tensor(x + y).numpy() * 2

    assert_decorator_changes_nothing(body, image)


@pytest.fixture(scope="module", params=["astropy", "pint"])
def units(request):
    if request.param == "astropy":
        return library("astropy.units")
    # A deep copy of a quantity must belong to the same registry.
    return library("pint").get_application_registry()


def test_intermediate_results_take_units(units):
    def body(x):
        return ((x * 2) * units.km + units.Quantity(x + 1, "m")).to("m")

    assert_decorator_changes_nothing(body, image)


# Other libraries' data, passed as arguments.


def test_series_align_on_their_labels():
    pd = library("pandas")
    add = lw.fuse(lambda a, b: a + b)
    total = add(pd.Series({"p": 1, "q": 2}), pd.Series({"q": 20, "p": 10}))
    assert_same(total, pd.Series({"p": 11, "q": 22}))

    def shuffled(rng):
        return [pd.Series(rng.random(24_000), rng.permutation(24_000)) for _ in range(2)]

    assert_decorator_changes_nothing(lambda a, b: a * 2 + b, shuffled)


def test_a_frame_is_centred_by_column():
    pd = library("pandas")
    assert_decorator_changes_nothing(
        lambda frame: frame - frame.mean(), lambda rng: (pd.DataFrame(*image(rng)),)
    )


def test_a_frame_meets_an_array_and_gains_a_column():
    pd = library("pandas")

    def body(frame, x):
        frame["c"] = (x * 2 + 1) * frame["a"]
        return frame["b"] - (x + 1)

    def arguments(rng):
        return pd.DataFrame(rng.random((24_000, 2)), columns=["a", "b"]), rng.random(24_000)

    assert_decorator_changes_nothing(body, arguments)


def test_data_arrays_broadcast_by_name():
    xr = library("xarray")

    def arguments(rng):
        field = xr.DataArray(*image(rng), {"y": np.arange(150)}, ("y", "x"), attrs={"unit": "K"})
        return field, field.T * 3, *image(rng)

    assert_decorator_changes_nothing(lambda a, b, x: (a + b, (x * 2) * a, np.sqrt(a)), arguments)


def test_quantities_convert_their_units(units):
    total = lw.fuse(lambda a, b: a + b)(np.ones(24_000) * units.km, np.full(24_000, 500) * units.m)
    assert_same(total, np.full(24_000, 1.5) * units.km)


def test_quantities_refuse_to_add_unlike_units(units):
    def arguments(rng):
        return image(rng)[0] * units.km, image(rng)[0] * units.s

    assert_decorator_changes_nothing(lambda a, b: a + b, arguments, raises=(TypeError, ValueError))


def test_a_tensor_keeps_its_methods():
    torch = library("torch")

    def body(t):
        t.mul_(2)
        return t.transpose(0, 1) + 1, t.max(1).values, t.size(0)

    assert_decorator_changes_nothing(body, lambda rng: (torch.from_numpy(*image(rng)),))


def test_a_tensor_keeps_its_gradient():
    t = library("torch").from_numpy(*image(np.random.default_rng(0))).requires_grad_()
    lw.fuse(lambda t: (t * t).sum())(t).backward()
    assert_same(t.grad, 2 * t.detach())


def test_a_masked_array_keeps_its_mask():
    def arguments(rng):
        return np.ma.masked_less(*image(rng), 0.3), *image(rng)

    assert_decorator_changes_nothing(lambda m, x: ((x * 2) + m, m.min(axis=0)), arguments)


@pytest.mark.filterwarnings("ignore:the matrix subclass:PendingDeprecationWarning")
def test_a_matrix_multiplies_as_a_matrix():
    def arguments(rng):
        return np.matrix(rng.integers(0, 9, (150, 150))), rng.integers(0, 9, (150, 150))

    assert_decorator_changes_nothing(lambda m, x: (m * m, (x + 1) * m, m[0]), arguments)


def test_a_memory_map_counts_as_an_array(tmp_path):
    def body(x):
        x *= 2
        return x + 1

    (x,) = image(np.random.default_rng(0))
    np.save(tmp_path / "x.npy", x)
    mapped = np.load(tmp_path / "x.npy", mmap_mode="r+")
    assert_same(lw.fuse(body)(mapped), body(x))
    mapped.flush()
    assert_same_bits(np.load(tmp_path / "x.npy"), x)


# Fused functions that other libraries name and send.


@pytest.fixture
def module(tmp_path, monkeypatch):
    """A module that no other process can import."""
    path = tmp_path / "local_scaling.py"
    path.write_text(
        "import lanewise as lw\n"
        "GAIN = 3\n"
        "def scaler(k):\n"
        "    return lw.fuse(lambda x: x * k)\n"
        "def offset(x):\n"
        "    return x + 1\n"
        "@lw.fuse\n"
        "def scale(x):\n"
        "    return offset(x) * GAIN\n"
    )
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(spec)
    monkeypatch.setitem(sys.modules, path.stem, module)
    spec.loader.exec_module(module)
    return module


def test_dask_tells_apart_two_functions_that_one_global_has_held(module):
    (x,) = image(np.random.default_rng(0))
    blocks, results = library("dask.array").from_array(np.tile(x, (2, 1)), chunks=SHAPE), []
    for k in (2, 3):
        module.current = module.scaler(k)
        results.append(blocks.map_blocks(module.current, dtype=x.dtype))
    doubled, tripled = library("dask").compute(*results, scheduler="threads")
    assert_same_bits(doubled, np.tile(x * 2, (2, 1)))
    assert_same_bits(tripled, np.tile(x * 3, (2, 1)))


def test_a_module_that_is_pickled_by_value_need_not_exist_elsewhere(module, tmp_path):
    cloudpickle = library("cloudpickle")
    (x,) = image(np.random.default_rng(0))
    cloudpickle.register_pickle_by_value(module)
    try:
        (tmp_path / "call").write_bytes(cloudpickle.dumps((module.scale, x)))
    finally:
        cloudpickle.unregister_pickle_by_value(module)
    run_python(f"""
        import pathlib, pickle
        folder = pathlib.Path({str(tmp_path)!r})
        function, x = pickle.loads((folder / "call").read_bytes())
        np.save(folder / "result.npy", function(x))
    """)
    assert_same_bits(np.load(tmp_path / "result.npy"), (x + 1) * 3)
