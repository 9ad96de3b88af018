"""Stream an answer from SmolLM2, a language model of 135 million weights, and time it.

Needs huggingface_hub and tokenizers, and the first time what export.py needs, and a few minutes.
"""

import argparse
import itertools
import time
from collections.abc import Iterator

import numpy as np
from huggingface_hub import hf_hub_download
from onnx_files import onnx_file
from tokenizers import Tokenizer
from tokenizers.decoders import DecodeStream

import lanewise as lw

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"
QUESTION = "What is the capital of France, and what is it known for?"
CHAT = "<|im_start|>user\n{}<|im_end|>\n<|im_start|>assistant\n"


def generate(model: lw.Model, prompt: list[int]) -> Iterator[int]:
    """Yield the likeliest next token, for ever."""
    # After the three inputs below come each layer's past keys and values, which start empty.
    past = [np.zeros((1, x.shape[1], 0, x.shape[3]), x.dtype) for x in model.get_inputs()[3:]]
    new, seen = prompt, 0
    while True:
        positions = np.arange(seen, seen + len(new))
        seen += len(new)
        logits, *past = model([new], np.ones((1, seen), np.int64), positions[None], *past)
        new = [int(logits[0, -1].argmax())]
        yield new[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("question", nargs="?", default=QUESTION)
    parser.add_argument("--four-bit", action="store_true", help="use weights of 4 bits")
    parser.add_argument("--tokens", type=int, default=128, help="the most to generate")
    options = parser.parse_args()
    tokenizer = Tokenizer.from_file(hf_hub_download(NAME, "tokenizer.json"))
    model = lw.Model(onnx_file("smollm2_q4" if options.four_bit else "smollm2"))
    prompt = tokenizer.encode(CHAT.format(options.question)).ids

    stream, answer, times = DecodeStream(skip_special_tokens=True), "", [time.perf_counter()]
    for token in itertools.islice(generate(model, prompt), max(options.tokens, 1)):
        times.append(time.perf_counter())
        if token == tokenizer.token_to_id("<|im_end|>"):
            break
        text = stream.step(tokenizer, token) or ""  # A character may take several tokens.
        print(text, end="", flush=True)
        answer += text

    print(f"\n\nA prompt of {len(prompt)} tokens took {times[1] - times[0]:.2f} s.")
    if more := len(times) - 2:
        print(f"{more} more came at {more / (times[-1] - times[1]):.1f} tokens per second.")
    if options.question == QUESTION and options.tokens >= 16:
        assert "Paris" in answer


if __name__ == "__main__":
    main()
