"""Prepare a photograph for an image model: crop, shrink, normalise, and put the channels first.

Needs scikit-image, for the photograph.
"""

import timeit

import numpy as np
from skimage import data

import lanewise as lw

# ImageNet's statistics, which most pretrained models expect.
MEAN = np.float32([0.485, 0.456, 0.406])
STD = np.float32([0.229, 0.224, 0.225])


def prepare(photo, side=224):
    top, left = photo.shape[0] // 2 - side, photo.shape[1] // 2 - side
    crop = photo[top : top + 2 * side, left : left + 2 * side].astype(np.float32)
    small = (crop[::2, ::2] + crop[::2, 1::2] + crop[1::2, ::2] + crop[1::2, 1::2]) / (4 * 255)
    return ((small - MEAN) / STD).transpose(2, 0, 1)


fused = lw.fuse(prepare)
photo = data.astronaut()

# Each result goes straight into its place in the batch. A mirrored view needs no copy either.
batch = np.empty((2, 3, 224, 224), np.float32)
fused(photo, out=batch[0])
fused(photo[:, ::-1], out=batch[1])

np.testing.assert_array_equal(batch, [prepare(photo), prepare(photo[:, ::-1])])
print(f"A {photo.shape} photograph as a {batch.shape} batch: equal to NumPy's.")
print(fused.explain(photo))
for name, function in (("NumPy", prepare), ("Fused", fused)):
    seconds = min(timeit.repeat(lambda f=function: f(photo), number=1, repeat=20))
    print(f"{name}: {1000 * seconds:.2f} ms")
