"""Computes the values in this folder again, with transformers.

    pip install torch transformers
    python3 tests/reference/make.py [FILE...]

Each file names its model, and each case its prompt, its samplings and the length of its greedy run.
Those are read from the file, and all else is written anew. To add a case, add {"prompt": "..."}.
"""

import json
import math
import sys
from pathlib import Path

import torch
import transformers
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

TOP = 10
GREEDY_TOKENS = 32
SETTINGS = ["temperature", "top_k", "top_p", "min_p", "order"]


def rounded(values, digits):
    return [round(value, digits) for value in values.tolist()]


def shape(logits, sampling, top_ids):
    """What transformers' own stages make of the logits, in the sampling's order."""
    stages = {"temperature": transformers.TemperatureLogitsWarper(float(sampling["temperature"]))}
    if sampling["top_k"] > 0:
        stages["top-k"] = transformers.TopKLogitsWarper(sampling["top_k"])
    if sampling["top_p"] < 1:
        stages["top-p"] = transformers.TopPLogitsWarper(sampling["top_p"])
    if sampling["min_p"] > 0:
        stages["min-p"] = transformers.MinPLogitsWarper(sampling["min_p"])
    scores = logits[None]
    for name in sampling["order"].split(","):
        if name in stages:
            scores = stages[name](None, scores)
    return {
        **{name: sampling[name] for name in SETTINGS},
        "kept": int(scores.isfinite().sum()),
        "probabilities": rounded(scores[0].softmax(-1)[top_ids], 7),
    }


def all_logits(model, ids):
    return model(torch.tensor([ids])).logits[0].double()


def greedy_run(model, prompt_ids, length):
    ids, gaps = [], []
    while len(ids) < length and model.config.eos_token_id not in ids:
        best = all_logits(model, prompt_ids + ids)[-1].topk(2)
        ids.append(int(best.indices[0]))
        gaps.append(round(float(best.values[0] - best.values[1]), 5))
    return ids, gaps


def compute(model, tokenizer, case):
    ids = tokenizer.encode(case["prompt"]).ids or [model.config.bos_token_id]
    logits = all_logits(model, ids)
    top = logits[-1].topk(TOP)
    perplexity = None
    if len(ids) > 1:
        perplexity = round(math.exp(torch.nn.functional.cross_entropy(logits[:-1], torch.tensor(ids[1:]))), 4)
    entropy = float(torch.distributions.Categorical(logits=logits[-1]).entropy())
    greedy_ids, greedy_gaps = greedy_run(model, ids, len(case.get("greedy_ids", [])) or GREEDY_TOKENS)
    return {
        "prompt": case["prompt"],
        "prompt_ids": ids,
        "top_ids": top.indices.tolist(),
        "top_logits": rounded(top.values, 5),
        "entropy_bits": round(entropy / math.log(2), 5),
        "prompt_perplexity": perplexity,
        "shaped": [shape(logits[-1], sampling, top.indices) for sampling in case.get("shaped", [])],
        "greedy_ids": greedy_ids,
        "greedy_gaps": greedy_gaps,
    }


def remake(path):
    reference = json.loads(path.read_text(encoding="utf-8"))
    name = reference["model"]
    model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32).eval()
    # AutoTokenizer would rebuild SmolLM2's tokenizer without its rule for digits.
    tokenizer = Tokenizer.from_file(hf_hub_download(name, "tokenizer.json"))
    cases = [json.dumps(compute(model, tokenizer, case), ensure_ascii=False) for case in reference["cases"]]
    source = f"transformers {transformers.__version__}, torch {torch.__version__.split('+')[0]}, float32, CPU"
    head = f'{{"model": {json.dumps(name)}, "source": {json.dumps(source)}, "cases": [\n'
    path.write_text(head + ",\n".join(cases) + "\n]}\n", encoding="utf-8")


if __name__ == "__main__":
    torch.set_grad_enabled(False)
    for file in sys.argv[1:] or sorted(Path(__file__).parent.glob("*.json")):
        remake(Path(file))
