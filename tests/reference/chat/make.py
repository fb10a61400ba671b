"""Computes the values in this folder again, with transformers, from each file's model and messages.

    python3 tests/reference/chat/make.py
"""

import json
from pathlib import Path

import torch
import transformers
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

GREEDY_TOKENS = 12


def routers(model, ids):
    """For each layer, the experts of the last position, and the last one in minus the first one out."""
    found = []

    def note(router, inputs, _):
        weight = next(router.parameters())
        best = (weight @ inputs[0].reshape(-1, weight.shape[1])[-1]).topk(model.config.num_experts_per_tok + 1)
        found.append({"experts": best.indices[:-1].tolist(), "gap": round(float(best.values[-2] - best.values[-1]), 5)})

    hooks = [module.register_forward_hook(note) for name, module in model.named_modules() if name.endswith(".router")]
    model(torch.tensor([ids]))
    for hook in hooks:
        hook.remove()
    return {"routers": found} if found else {}


def compute(name, model, messages):
    goes_on = messages[-1]["role"] == "assistant"
    text = transformers.AutoTokenizer.from_pretrained(name).apply_chat_template(
        messages, tokenize=False, add_generation_prompt=not goes_on, continue_final_message=goes_on
    )
    # AutoTokenizer would rebuild SmolLM2's tokenizer without its rule for digits.
    ids = Tokenizer.from_file(hf_hub_download(name, "tokenizer.json")).encode(text, add_special_tokens=False).ids
    top = model(torch.tensor([ids])).logits[0, -1].topk(10)
    greedy = model.generate(torch.tensor([ids]), do_sample=False, max_new_tokens=GREEDY_TOKENS)
    return {
        "messages": messages,
        "text": text,
        "prompt_ids": ids,
        "top_ids": top.indices.tolist(),
        "top_logits": [round(logit, 5) for logit in top.values.tolist()],
        "greedy_ids": greedy[0, len(ids) :].tolist(),
        **routers(model, ids),
    }


torch.set_grad_enabled(False)
for path in sorted(Path(__file__).parent.glob("*.json")):
    reference = json.loads(path.read_text(encoding="utf-8"))
    name = reference["model"]
    model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32).eval()
    cases = [json.dumps(compute(name, model, case["messages"])) for case in reference["cases"]]
    source = f"transformers {transformers.__version__}, torch {torch.__version__.split('+')[0]}, float32, CPU"
    head = f'{{"model": {json.dumps(name)}, "source": {json.dumps(source)}, "cases": [\n'
    path.write_text(head + ",\n".join(cases) + "\n]}\n", encoding="utf-8")
