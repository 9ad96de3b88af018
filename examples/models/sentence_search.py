"""Find the sentence that answers a question, with MiniLM.

Needs huggingface_hub and tokenizers, and downloads 90 MB the first time.
"""

import sys

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from tokenizers import Tokenizer

import lanewise as lw

NAME = "Xenova/all-MiniLM-L6-v2"
SENTENCES = [
    "Knead the dough, let it rise overnight, and put it in a hot oven.",
    "The night train to Vienna leaves from platform four.",
    "Jupiter is more massive than all the other planets together.",
    "Click 'Forgot password' and we will email you a link.",
    "Puppies need a short walk several times a day.",
    "The central bank raised interest rates by half a point.",
]
# Each with the index of its answer.
QUESTIONS = {
    "How do I bake bread?": 0,
    "I can't log in to my account": 3,
    "How much exercise should my dog get?": 4,
    "What is the biggest world in the solar system?": 2,
}


class Embedder:
    """Turns sentences into vectors of length 1. It can be pickled."""

    def __init__(self) -> None:
        self.model = lw.Model(hf_hub_download(NAME, "onnx/model.onnx"))
        self.tokenizer = Tokenizer.from_file(hf_hub_download(NAME, "tokenizer.json"))
        self.tokenizer.enable_padding()  # To the longest of each batch: any shape will do.

    def __call__(self, sentences: list[str]) -> NDArray[np.float32]:
        encodings = self.tokenizer.encode_batch(sentences)
        ids = np.array([each.ids for each in encodings], np.int64)
        mask = np.array([each.attention_mask for each in encodings], np.int64)
        hidden = self.model(input_ids=ids, attention_mask=mask, token_type_ids=np.zeros_like(ids))
        total = (hidden * mask[..., None].astype(np.float32)).sum(axis=1)
        return total / np.linalg.norm(total, axis=1, keepdims=True)


def main() -> None:
    embed = Embedder()
    questions = sys.argv[1:] or list(QUESTIONS)
    scores, best = lw.top_k(lw.matmul(embed(questions), embed(SENTENCES).T), 1)
    for question, score, index in zip(questions, scores[:, 0], best[:, 0], strict=True):
        print(f"{question}\n  {score:.2f}  {SENTENCES[index]}")
    if not sys.argv[1:]:
        assert best[:, 0].tolist() == list(QUESTIONS.values())
        print("Each question found its answer.")


if __name__ == "__main__":
    main()
