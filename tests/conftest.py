"""Fixtures and settings for every test. Shared helpers are in the `support` package."""

import os

import pytest
from hypothesis import HealthCheck, settings

import lanewise as lw
from lanewise import _native

pytest.register_assert_rewrite("support")

# Examples may share one `isa` fixture: it only sets a switch.
settings.register_profile(
    "quick",
    max_examples=40,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.register_profile(
    "thorough", settings.get_profile("quick"), max_examples=500, derandomize=False
)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


@pytest.fixture(autouse=True)
def _restore_global_state():
    isa, threads, (cache_limit, _) = lw.get_isa(), lw.get_num_threads(), _native.cache_state()
    yield
    lw.set_isa(isa)
    lw.set_num_threads(threads)
    lw.set_cache_limit(cache_limit)


@pytest.fixture(params=lw.available_isas())
def isa(request):
    """Run the test once on each instruction set of this machine."""
    lw.set_isa(request.param)
    return request.param
