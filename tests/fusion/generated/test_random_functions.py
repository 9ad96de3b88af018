"""Random NumPy functions give NumPy's results when they are fused.

LANEWISE_FUSION_SEEDS=N runs N times as many. A failure prints the shrunk function and its data.
"""

import os

import numpy as np
import pytest

import lanewise as lw
from fusion.generated.checking import Unfair, check, failure_of, shrink
from fusion.generated.generator import generate

ROUNDS = int(os.environ.get("LANEWISE_FUSION_SEEDS", "1"))
#: The range of sizes and the number of functions for each ISA. From "tiles" on, a pass has many
#: tiles and threads, and a long reduction has chunks and a remainder.
SCALES = {
    "tiny": ((1, 200), 60),
    "small": ((200, 12_000), 40),
    "tiles": ((20_000, 100_000), 25),
    "large": ((150_000, 1_000_000), 2),
}


@pytest.mark.parametrize("scale", SCALES)
@pytest.mark.parametrize("round_number", range(ROUNDS))
def test_random_functions(isa, scale, round_number):
    sizes, count = SCALES[scale]
    first = 10_000 * round_number + 1000 * lw.available_isas().index(isa)
    first += 100 * list(SCALES).index(scale)
    unfair = 0
    for seed in range(first, first + count):
        program = generate(seed, sizes)
        try:
            check(program)
        except Unfair:
            unfair += 1
        except Exception as error:
            program = shrink(program)
            pytest.fail(f"seed {seed}: {failure_of(program) or error!r}\n\n{program}")
    assert unfair <= 1 + count // 20


def test_one_wrong_element_is_noticed(monkeypatch):
    fuse = lw.fuse

    def spoiling(function, **settings):
        fused = fuse(function, **settings)

        def spoiled(*arguments, **options):
            results = fused(*arguments, **options)
            for result in results if isinstance(results, tuple) else [results]:
                if isinstance(result, np.ndarray) and result.size and result.flags.writeable:
                    last = (-1,) * result.ndim
                    result[last] = result[last] == 0
                    spoilt.add(seed)
            return results

        return spoiled

    monkeypatch.setattr(lw, "fuse", spoiling)
    spoilt, noticed = set(), set()
    for seed in range(40):
        if isinstance(failure_of(generate(seed, (200, 2000))), AssertionError):
            noticed.add(seed)
    assert noticed == spoilt
    assert len(noticed) > 30
