"""Classify a photograph with ResNet-18: resize, normalisation, model and top_k in one function.

Needs scikit-image and huggingface_hub, and the first time what export.py needs.
"""

import argparse
import json
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from onnx_files import onnx_file
from PIL import Image
from skimage import data

import lanewise as lw

# ImageNet's statistics, which most pretrained models expect.
MEAN = np.float32([0.485, 0.456, 0.406])
STD = np.float32([0.229, 0.224, 0.225])


@lw.fuse
def classify(model: lw.Model, photo: NDArray[np.uint8]) -> tuple[np.ndarray, np.ndarray]:
    """Return the probabilities and the indices of the five likeliest classes."""
    height, width, _ = photo.shape
    side = min(height, width)
    square = photo[(height - side) // 2 :, (width - side) // 2 :][:side, :side]
    small = lw.resize(square, 224, axes=(0, 1), antialias=True)
    planes = ((small.astype(np.float32) / 255 - MEAN) / STD).transpose(2, 0, 1)
    return lw.top_k(lw.softmax(model(planes[None])[0]), 5)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo", nargs="?", help="an image file; by default, a cat")
    parser.add_argument("--save", type=Path, help="a folder for the C++ example's photo and labels")
    options = parser.parse_args()
    config = json.loads(Path(hf_hub_download("microsoft/resnet-18", "config.json")).read_text())
    labels = [config["id2label"][str(index)] for index in range(len(config["id2label"]))]
    photo = np.asarray(Image.open(options.photo).convert("RGB")) if options.photo else data.cat()

    probabilities, classes = classify(lw.Model(onnx_file("resnet18")), photo)
    for probability, index in zip(probabilities, classes, strict=True):
        print(f"{probability:6.1%}  {labels[index]}")
    if not options.photo:
        assert "cat" in labels[classes[0]].split(",")[-1].split()
        print("The cat is a cat.")
    if options.save:
        options.save.mkdir(parents=True, exist_ok=True)
        Image.fromarray(photo).save(options.save / "photo.ppm")
        (options.save / "labels.txt").write_text("\n".join(labels))


if __name__ == "__main__":
    main()
