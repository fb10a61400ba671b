"""Computes logits.json again, with transformers, on the tests' generated models.

    NEARTIE_TINY=models cargo test --release --lib generated_qwens
    python3 tests/reference/tiny/make.py models
"""

import json
import sys
from pathlib import Path

import torch
import transformers

IDS = [51, 71, 68, 220, 81, 72, 85, 68, 81, 256, 7, 190]

lines = [f'"source": "transformers {transformers.__version__}, torch {torch.__version__}, float32, CPU"']
for folder in sorted(Path(sys.argv[1]).iterdir()):
    model, report = transformers.AutoModelForCausalLM.from_pretrained(folder, output_loading_info=True)
    assert not any(report.values()), report
    with torch.no_grad():
        logits = model(torch.tensor([IDS])).logits[0, :, ::16]
    case = {"ids": IDS, "logits": [[round(logit, 5) for logit in row] for row in logits.tolist()]}
    lines.append(f'"{folder.name}": {json.dumps(case)}')
Path(__file__).with_name("logits.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
