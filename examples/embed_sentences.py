"""Rank sentences by meaning with a traced MiniLM, in an environment without PyTorch.

Trace the model (Apache licence) once, where torch and transformers are installed:

    python embed_sentences.py trace minilm.pt

The file holds the tokenizer too. From then on minijit and `pip install tokenizers` are enough:

    python embed_sentences.py rank minilm.pt "A cat naps." "Stocks fell." "The kitten is asleep."
"""

import sys

import numpy as np

import minijit

NAME = "sentence-transformers/all-MiniLM-L6-v2"
LONGEST = 256  # tokens, as the model was trained


def trace(path: str) -> None:
    import torch
    import transformers

    class Embedder(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.bert = transformers.AutoModel.from_pretrained(NAME)

        def forward(self, ids, mask):
            tokens = self.bert(ids, mask).last_hidden_state
            return torch.nn.functional.normalize((tokens * mask[..., None]).sum(1))

    tokenizer = transformers.AutoTokenizer.from_pretrained(NAME)
    example = tokenizer(["Any two", "sentences will do."], padding=True, return_tensors="pt")
    traced = minijit.trace(Embedder().eval(), (example.input_ids, example.attention_mask))
    traced.save(path, _extra_files={"tokenizer.json": tokenizer.backend_tokenizer.to_str()})


def embed(path: str, sentences: list[str]) -> np.ndarray:
    """A unit vector for each sentence."""
    from tokenizers import Tokenizer

    extra = {"tokenizer.json": b""}
    model = minijit.load(path, _extra_files=extra)
    tokenizer = Tokenizer.from_buffer(extra["tokenizer.json"])
    tokenizer.enable_padding()
    tokenizer.enable_truncation(LONGEST)
    encoded = tokenizer.encode_batch(sentences)
    ids, mask = [each.ids for each in encoded], [each.attention_mask for each in encoded]
    return model(np.array(ids, np.int64), np.array(mask, np.int64))


def rank(path: str, query: str, sentences: list[str]) -> None:
    wanted, *vectors = embed(path, [query, *sentences])
    for similarity, sentence in sorted(zip(vectors @ wanted, sentences), reverse=True):
        print(f"{similarity:6.3f}  {sentence}")


if __name__ == "__main__":
    try:
        match sys.argv[1:]:
            case ["trace", path]:
                trace(path)
            case ["rank", path, query, first, *rest]:
                rank(path, query, [first, *rest])
            case _:
                print(__doc__)
    except (minijit.Error, OSError) as error:
        sys.exit(str(error))
