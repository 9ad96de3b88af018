"""The examples on real models, which they download from huggingface.co."""

import importlib
import itertools
import re
import subprocess
import sys
from pathlib import Path
from types import ModuleType

import pytest

import lanewise as lw
from support.compiler import output_of_cpp
from support.optional import library, require
from support.pages import ROOT

EXAMPLES = ROOT / "examples" / "models"
EXPORTERS = ("onnxscript", "torch", "transformers")


@pytest.fixture(autouse=True)
def _examples_can_be_imported(monkeypatch: pytest.MonkeyPatch) -> None:
    require("huggingface_hub", "tokenizers")
    monkeypatch.syspath_prepend(EXAMPLES)


def example(name: str) -> ModuleType:
    return importlib.import_module(name)


def run(*arguments: str | Path) -> str:
    done = subprocess.run(
        [sys.executable, *arguments], cwd=ROOT, capture_output=True, text=True, timeout=900
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_questions_find_their_answers() -> None:
    assert "Each question found its answer" in run(EXAMPLES / "sentence_search.py")


def test_dask_workers_embed_sentences() -> None:
    require("distributed")
    output = run(EXAMPLES / "dask_inference.py")
    assert "100% Completed" in output
    assert "Embedded 1000 sentences" in output


def test_python_and_cpp_see_the_same_cat(tmp_path: Path) -> None:
    require("skimage", *EXPORTERS)
    *ranking, verdict = run(EXAMPLES / "classify_photo.py", "--save", tmp_path).splitlines()
    assert verdict == "The cat is a cat."
    files = (
        example("onnx_files").onnx_file("resnet18"),
        tmp_path / "labels.txt",
        tmp_path / "photo.ppm",
    )
    output = output_of_cpp(
        ROOT / "examples" / "cpp" / "classify_photo.cpp", tmp_path, *files, "cat"
    )
    assert output == "\n".join(ranking).strip()


@pytest.mark.parametrize("options", [[], ["--four-bit"]], ids=["float", "four_bit"])
def test_text_streams(options: list[str]) -> None:
    require("onnxruntime", *EXPORTERS)
    output = run(EXAMPLES / "stream_text.py", "--tokens", "24", *options)
    assert "Paris" in output
    assert re.search(r"\d tokens per second", output)


@pytest.mark.filterwarnings("ignore")
def test_greedy_decoding_gives_pytorchs_tokens() -> None:
    require(*EXPORTERS)
    torch, transformers, text = library("torch"), library("transformers"), example("stream_text")
    question = text.CHAT.format("Tell me a long story about a lighthouse.")
    prompt = transformers.AutoTokenizer.from_pretrained(text.NAME).encode(question)
    model = lw.Model(text.onnx_file("smollm2"))
    tokens = list(itertools.islice(text.generate(model, prompt), 64))

    # Greedy decoding would give these if, and only if, each is the likeliest after those before it.
    original = transformers.AutoModelForCausalLM.from_pretrained(text.NAME, dtype=torch.float32)
    with torch.no_grad():
        logits = original(torch.tensor([prompt + tokens[:-1]])).logits
    assert logits[0, -64:].argmax(-1).tolist() == tokens


def test_the_examples_models_agree_with_onnx_runtime() -> None:
    require("onnxruntime", *EXPORTERS)
    output = run("-m", "benchmarks.models.agreement", "^(resnet18|minilm|smollm2)$")
    assert len(re.findall(r"\| \d\.\de-\d\d \|", output)) == 3


def test_the_benchmark_of_models_runs() -> None:
    require("onnxruntime", *EXPORTERS)
    options = ["--threads", "1", "--rounds", "1", "--peers", "ONNX Runtime"]
    output = run("-m", "benchmarks.models", "resnet18", *options)
    assert len(re.findall(r"\| resnet18 (\| [\d.]+ ){3}", output)) == 2
