"""`lw.fuse` from the outside: random functions, and code as people write it."""

import pytest

pytest.register_assert_rewrite(
    "fusion.generated.checking", "fusion.comparing", "fusion.traced_like_numpy"
)
