"""What is timed."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from .feeds import SMOLLM2, Feeds, decoding, floats, images, sentences


class Row(NamedTuple):
    model: str
    detail: str
    #: For the fastest peer's time over Lanewise's.
    target: float
    feeds: Callable[[], Feeds]
    #: Whether each call takes one more token, and the last call's `present` as its past.
    generates: bool = False

    @property
    def name(self) -> str:
        return f"{self.model}, {self.detail}" if self.detail else self.model

    @property
    def is_quantized(self) -> bool:
        return self.model.endswith(("_int8", "_q4"))

    @property
    def group(self) -> str:
        if self.generates:
            return "Generating a token"
        return "8-bit models" if self.is_quantized else "Float models"

    @property
    def has_one_shape(self) -> bool:
        """Whether a runtime may be told the shapes beforehand. A decoder's always vary."""
        return not self.model.startswith("smollm2")


FLOAT_CNNS = ("resnet18", "resnet50", "mobilenet_v2")
_TOKEN = partial(decoding, SMOLLM2, 1, 1, 256)

ROWS = (
    Row("resnet18", "", 1.5, images),
    Row("resnet50", "", 1.25, images),
    Row("mobilenet_v2", "", 1.2, images),
    Row("minilm", "1 x 16 tokens", 1.25, partial(sentences, 1, 16)),
    Row("minilm", "8 x 128", 1.15, partial(sentences, 8, 128)),
    Row("dinov2_small", "", 1.15, images),
    Row("whisper_encoder", "", 1.2, partial(floats, 1, 80, 3000)),
    Row("minilm_int8", "8 x 128", 1.1, partial(sentences, 8, 128)),
    Row("resnet50_int8", "", 1.1, images),
    Row("smollm2", "a prompt of 128", 1.15, partial(decoding, SMOLLM2, 1, 128, 0)),
    Row("smollm2", "a token after 256", 1.5, _TOKEN, generates=True),
    Row("smollm2_q4", "a token after 256", 2, _TOKEN, generates=True),
)
