"""Computes the values in this folder again, with transformers, from each file's model, prompts and settings.

    python3 tests/reference/inside/make.py
"""

import json
from pathlib import Path

import torch
import transformers

GREEDY_TOKENS = 32


def stages(model, ids, case):
    def penalised(value):
        run = model.generate(ids, do_sample=False, repetition_penalty=value, max_new_tokens=GREEDY_TOKENS)
        return {"value": value, "greedy_ids": run[0, ids.shape[1] :].tolist()}

    def typical(value):
        logits = model(ids).logits[:, -1]
        is_kept = transformers.TypicalLogitsWarper(value)(ids, logits)[0].isfinite()
        return {"value": value, "kept": int(is_kept.sum()), "keeps_best": bool(is_kept[logits.argmax()])}

    return {
        "repetition_penalty": [penalised(old["value"]) for old in case["repetition_penalty"]],
        "typical": [typical(old["value"]) for old in case["typical"]],
    }


def layers(model, ids, _):
    # The first hidden state is the embedding, and the last has been through the final norm.
    *streams, last = [state[0, -1] for state in model(ids, output_hidden_states=True).hidden_states[1:]]
    tops = [model.lm_head(normed).topk(5) for normed in [*map(model.transformer.ln_f, streams), last]]
    found = [{"top_ids": top.indices.tolist(), "top_logits": [round(z, 5) for z in top.values.tolist()]} for top in tops]
    return {"layers": found}


torch.set_grad_enabled(False)
for compute in (stages, layers):
    path = Path(__file__).with_name(f"{compute.__name__}.json")
    reference = json.loads(path.read_text(encoding="utf-8"))
    name = reference["model"]
    model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32).eval()
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    cases = []
    for case in reference["cases"]:
        ids = tokenizer(case["prompt"], return_tensors="pt").input_ids
        cases.append(json.dumps({"prompt": case["prompt"], **compute(model, ids, case)}))
    source = f"transformers {transformers.__version__}, torch {torch.__version__.split('+')[0]}, float32, CPU"
    head = f'{{"model": {json.dumps(name)}, "source": {json.dumps(source)}, "cases": [\n'
    path.write_text(head + ",\n".join(cases) + "\n]}\n", encoding="utf-8")
