"""Write models from huggingface.co as ONNX files, the way their users make them.

    python examples/models/export.py FOLDER NAME...

The examples and the benchmarks run this for the files that they lack.
"""

import argparse
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import transformers as hf
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file

MINILM = "Xenova/all-MiniLM-L6-v2"
SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
PIPER = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
IMAGE = (3, 224, 224)
FREE = torch.export.Dim.DYNAMIC


class FirstOutputs(torch.nn.Module):
    def __init__(self, model: Any, count: int) -> None:
        super().__init__()
        self.model, self.count = model, count

    def forward(self, *inputs: torch.Tensor) -> Any:
        return self.model(*inputs, return_dict=False)[: self.count]


class DecoderStep(torch.nn.Module):
    """Tokens and each layer's keys and values in; logits and the longer keys and values out."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, input_ids: Any, attention_mask: Any, position_ids: Any, past: Any) -> Any:
        cache = hf.DynamicCache()
        for layer in range(len(past) // 2):
            cache.update(past[2 * layer], past[2 * layer + 1], layer)
        logits = self.model(
            input_ids,
            attention_mask=attention_mask,
            position_ids=position_ids,
            past_key_values=cache,
        ).logits
        return logits, *(each for layer in cache.layers for each in (layer.keys, layer.values))


class Tagger(torch.nn.Module):
    """Two layers of a bidirectional LSTM, then a GRU."""

    def __init__(self) -> None:
        super().__init__()
        self.embedding = torch.nn.Embedding(1000, 48)
        self.lstm = torch.nn.LSTM(48, 64, num_layers=2, bidirectional=True, batch_first=True)
        self.gru = torch.nn.GRU(128, 40, batch_first=True)
        self.head = torch.nn.Linear(40, 17)

    def forward(self, input_ids: torch.Tensor, return_dict: bool) -> Any:
        hidden, last = self.gru(self.lstm(self.embedding(input_ids))[0])
        return self.head(hidden), last


def write(
    path: Path,
    model: Any,
    inputs: dict[str, torch.Tensor],
    *,
    dynamo: bool,
    free: tuple[int, ...] = (0,),
    outputs: tuple[str, ...] = ("y",),
) -> None:
    """PyTorch's two exporters write different graphs. The newer keeps the weights apart."""
    options: dict[str, Any]
    if dynamo:
        options = {"dynamic_shapes": (tuple(dict.fromkeys(free, FREE) for _ in inputs),)}
    else:
        names = {axis: f"extent{axis}" if axis else "batch" for axis in free}
        options = {"dynamic_axes": dict.fromkeys(inputs, names), "opset_version": 17}
    torch.onnx.export(
        FirstOutputs(model, len(outputs)).eval(),
        tuple(inputs.values()),
        path,
        input_names=list(inputs),
        output_names=list(outputs),
        dynamo=dynamo,
        verbose=False,
        **options,
    )


def floats(*shape: int) -> dict[str, torch.Tensor]:
    return {"x": torch.randn(2, *shape)}


def tokens() -> dict[str, torch.Tensor]:
    mask = torch.ones(2, 9, dtype=torch.int64)
    mask[1, 6:] = 0
    return {"input_ids": torch.randint(1000, (2, 9)), "attention_mask": mask}


def classifier(path: Path, name: str, *, dynamo: bool) -> None:
    model = hf.AutoModelForImageClassification.from_pretrained(name)
    write(path, model, floats(*IMAGE), dynamo=dynamo)


def mobilenet_v2(path: Path) -> None:
    """Random weights, with batch norms calibrated so that activations keep their scale."""
    config = hf.MobileNetV2Config(num_labels=1000, tf_padding=False)
    model = hf.MobileNetV2ForImageClassification(config)
    for layer in model.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0
    with torch.no_grad():
        model.train()(torch.randn(8, *IMAGE))
    write(path, model, floats(*IMAGE), dynamo=False)


def dinov2_small(path: Path) -> None:
    write(path, hf.AutoModel.from_pretrained("facebook/dinov2-small"), floats(*IMAGE), dynamo=True)


def whisper_encoder(path: Path) -> None:
    model = hf.WhisperModel.from_pretrained("openai/whisper-tiny").encoder
    write(path, model, floats(80, 3000), dynamo=False)


def renamed_from_timm(key: str) -> str:
    *block, layer, field = key.replace("downsample.", "downsample").split(".")
    kind = "convolution" if layer.startswith(("conv", "downsample0")) else "normalization"
    if not block:
        return f"embedder.embedder.{kind}.{field}"
    branch = "shortcut" if layer.startswith("downsample") else f"layer.{int(layer[-1]) - 1}"
    return f"encoder.stages.{int(block[0][-1]) - 1}.layers.{block[1]}.{branch}.{kind}.{field}"


def detr(path: Path) -> None:
    """With its backbone's weights moved from timm's ResNet, which needs torchvision, to hf's."""
    name, prefix = "facebook/detr-resnet-50", "model.backbone.conv_encoder.model."
    config = hf.DetrConfig.from_pretrained(name)
    config.backbone_config = hf.ResNetConfig(out_indices=[1, 2, 3, 4])
    model = hf.DetrForObjectDetection.from_pretrained(name, config=config)
    weights = {}
    for key, tensor in load_file(hf_hub_download(name, "model.safetensors")).items():
        if key.startswith(prefix):
            weights[renamed_from_timm(key.removeprefix(prefix))] = tensor
    backbone = next(each for each in model.modules() if isinstance(each, hf.ResNetBackbone))
    backbone.load_state_dict(weights)
    outputs = ("logits", "boxes")
    write(path, model, floats(3, 96, 128), dynamo=False, free=(0, 2, 3), outputs=outputs)


def distilbert_squad(path: Path) -> None:
    name = "distilbert/distilbert-base-cased-distilled-squad"
    model = hf.AutoModelForQuestionAnswering.from_pretrained(name)
    write(path, model, tokens(), dynamo=True, free=(0, 1), outputs=("start", "end"))


def wav2vec2(path: Path) -> None:
    model = hf.Wav2Vec2ForCTC.from_pretrained("facebook/wav2vec2-base-960h")
    write(path, model, floats(4000), dynamo=False, free=(0, 1))


def t5_encoder(path: Path) -> None:
    model = hf.T5EncoderModel.from_pretrained("google-t5/t5-small", attn_implementation="eager")
    write(path, model, tokens(), dynamo=False, free=(0, 1))


def lstm_gru(path: Path) -> None:
    inputs = {"input_ids": torch.randint(1000, (1, 9))}
    write(path, Tagger(), inputs, dynamo=False, free=(0, 1), outputs=("tags", "state"))


def decoder(path: Path, name: str) -> None:
    model = hf.AutoModelForCausalLM.from_pretrained(
        name, dtype=torch.float32, attn_implementation="eager"
    )
    config = model.config
    heads = getattr(config, "num_key_value_heads", config.num_attention_heads)
    layers = range(config.num_hidden_layers)
    names = [f"{layer}.{kind}" for layer in layers for kind in ("key", "value")]
    past = [
        torch.randn(2, heads, 5, config.hidden_size // config.num_attention_heads) for _ in names
    ]
    ids, mask = (torch.ones(2, length, dtype=torch.int64) for length in (3, 8))
    torch.onnx.export(
        DecoderStep(model).eval(),
        (ids, mask, torch.arange(5, 8).repeat(2, 1), past),
        path,
        dynamo=True,
        verbose=False,
        input_names=[
            "input_ids",
            "attention_mask",
            "position_ids",
            *(f"past_key_values.{each}" for each in names),
        ],
        output_names=["logits", *(f"present.{each}" for each in names)],
        dynamic_shapes=(*[{0: FREE, 1: FREE}] * 3, [{0: FREE, 2: FREE}] * len(names)),
    )


def four_bit(path: Path, source: Path) -> None:
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

    quantizer = MatMulNBitsQuantizer(
        str(source), block_size=32, is_symmetric=True, accuracy_level=4
    )
    quantizer.process()
    quantizer.model.save_model_to_file(str(path), use_external_data_format=True)


def static_int8(path: Path, source: Path) -> None:
    from onnxruntime import quantization as q

    class Samples(q.CalibrationDataReader):
        feeds = ({"x": torch.randn(1, *IMAGE).numpy()} for _ in range(4))

        def get_next(self) -> Any:
            return next(self.feeds, None)

    torch.manual_seed(0)
    q.quantize_static(source, path, Samples(), per_channel=True, activation_type=q.QuantType.QUInt8)


def download(path: Path, name: str, file: str) -> None:
    shutil.copyfile(hf_hub_download(name, file), path)


WRITERS: dict[str, Callable[[Path], None]] = {
    "resnet18": lambda path: classifier(path, "microsoft/resnet-18", dynamo=True),
    "resnet50": lambda path: classifier(path, "microsoft/resnet-50", dynamo=False),
    "mobilenet_v2": mobilenet_v2,
    "minilm": lambda path: download(path, MINILM, "onnx/model.onnx"),
    "dinov2_small": dinov2_small,
    "whisper_encoder": whisper_encoder,
    "smollm2": lambda path: decoder(path, SMOLLM2),
    "detr": detr,
    "distilbert_squad": distilbert_squad,
    "wav2vec2": wav2vec2,
    "piper": lambda path: download(path, "rhasspy/piper-voices", PIPER),
    "t5_encoder": t5_encoder,
    "gpt2": lambda path: decoder(path, "openai-community/gpt2"),
    "lstm_gru": lstm_gru,
    "minilm_int8": lambda path: download(path, MINILM, "onnx/model_quantized.onnx"),
    "resnet50_int8": lambda path: static_int8(path, made(path.parents[1], "resnet50")),
    "smollm2_q4": lambda path: four_bit(path, made(path.parents[1], "smollm2")),
}


def made(folder: Path, name: str) -> Path:
    path = folder / f"{name}.onnx"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        # The model moves into place after its data, so an interrupted export leaves none.
        with tempfile.TemporaryDirectory(dir=folder) as staging:
            torch.manual_seed(0)
            WRITERS[name](Path(staging, path.name))
            for file in sorted(Path(staging).iterdir(), key=lambda file: file.name == path.name):
                file.replace(folder / file.name)
    return path


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Write models as ONNX files.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="+", choices=WRITERS)
    options = parser.parse_args()
    for wanted in options.names:
        print("wrote", made(options.folder, wanted), flush=True)
