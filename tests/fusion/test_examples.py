"""The examples of fusion, which check their own results."""

import re
import runpy
from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_a_photograph_is_prepared(capsys):
    batch = runpy.run_path(str(EXAMPLES / "prepare_photo.py"))["batch"]
    assert "equal to NumPy's" in capsys.readouterr().out
    assert 0.5 < batch.std() < 2


def test_a_scale_a_row_keeps_every_row_within_two_percent(capsys):
    runpy.run_path(str(EXAMPLES / "quantize_weights.py"))
    one_scale, by_row = map(float, re.findall(r"worst (\S+)%", capsys.readouterr().out))
    assert 0 < by_row < 2 < one_scale
