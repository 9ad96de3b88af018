"""From a BGR frame of bytes to a model's normalised RGB planes."""

from functools import partial
from typing import Any

import numpy as np

import lanewise as lw

from .. import peers
from ..data import Shape, values
from ..model import Array, Call, Case, Tolerance

_MEAN = np.array([0.485, 0.456, 0.406], np.float32)
_STD = np.array([0.229, 0.224, 0.225], np.float32)
# Peers fold the three steps into one product and one sum, which rounds differently.
_SCALE = (1 / (255 * _STD)).reshape(3, 1, 1)
_SHIFT = (-_MEAN / _STD).reshape(3, 1, 1)


def _preprocess(image: Array) -> Array:
    x = image[..., ::-1].astype(np.float32) / 255
    planes: Array = ((x - _MEAN) / _STD).transpose(2, 0, 1)
    return planes


def _numpy(image: Array) -> Array:
    planes = image.transpose(2, 0, 1)[::-1].astype(np.float32, order="C")
    planes *= _SCALE
    planes += _SHIFT
    return planes


def _torch(torch: Any, image: Any, scale: Any, shift: Any) -> Any:
    planes = image.permute(2, 0, 1).contiguous().flip(0).float()
    return torch.addcmul(shift, planes, scale, out=planes)


def _torch_to_compile(torch: Any, image: Any, scale: Any, shift: Any) -> Any:
    return (image.flip(2).permute(2, 0, 1).float() * scale + shift).contiguous()


def _jax(jax: Any, image: Any) -> Any:
    return image.transpose(2, 0, 1)[::-1].astype(np.float32) * _SCALE + _SHIFT


def _opencv_planes(image: Array, cv2: Any) -> Call:
    def call() -> Array:
        out = np.empty((3, *image.shape[:2]), np.float32)
        for c, plane in enumerate(cv2.split(image)[::-1]):
            scale, shift = _SCALE.item(c), _SHIFT.item(c)
            cv2.addWeighted(plane, scale, plane, 0, shift, dst=out[c], dtype=cv2.CV_32F)
        return out

    return call


def _opencv_blob(image: Array, cv2: Any) -> Call:
    params = cv2.dnn.Image2BlobParams()
    params.scalefactor, params.mean = _SCALE.ravel().tolist(), (255 * _MEAN).tolist()
    params.swapRB, params.ddepth = True, cv2.CV_32F
    return partial(cv2.dnn.blobFromImageWithParams, image, params)


def normalise(shape: Shape) -> Case:
    image = values(shape, np.uint8, 1)
    nodes = (
        "t = Transpose<perm=[2, 0, 1]>(image); rgb = Gather(t, order); x = Cast<to=1>(rgb);"
        "m = Mul(x, scale); out = Add(m, shift)"
    )
    planes = image.transpose(2, 0, 1)[::-1]
    recipes = [
        peers.numpy(_numpy, image),
        peers.torch_eager(_torch, image, _SCALE, _SHIFT),
        peers.torch_compile(_torch_to_compile, image, _SCALE, _SHIFT),
        peers.onnxruntime(nodes, {"image": image}, order=[2, 1, 0], scale=_SCALE, shift=_SHIFT),
        peers.numexpr("x * scale + shift", x=planes, scale=_SCALE, shift=_SHIFT),
        peers.jax_jit(_jax, image),
        peers.numba("fused.normalise", image, _SCALE.ravel(), _SHIFT.ravel()),
        peers.opencv(partial(_opencv_planes, image), "split"),
        peers.opencv(partial(_opencv_blob, image), "blobFromImage"),
    ]
    call, expected = partial(lw.fuse(_preprocess), image), np.ascontiguousarray(_preprocess(image))
    return Case(call, expected, (image,), recipes, peer_tolerance=Tolerance(absolute=1e-5))
