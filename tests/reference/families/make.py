"""Makes a small model of each newer family, its GGUF file, and the logits that transformers gives for it.

    python3 tests/reference/families/make.py LLAMA_CPP_SOURCE

It needs torch, transformers, sentencepiece and protobuf. The GGUF files come from llama.cpp's own converter. The
weights are random numbers that bf16 holds exactly, so both kinds of file have the same ones.
"""

import importlib
import json
import runpy
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy
import safetensors.torch
import tokenizers
import torch
import transformers
from sentencepiece import sentencepiece_model_pb2

HERE = Path(__file__).parent
VOCABULARY = 272
# The text is longer than the sliding window, and than the distance between two recurrent states.
IDS = [(37 * position * position + 11 * position + 5) % VOCABULARY for position in range(80)]
SIZES = {
    "vocab_size": VOCABULARY, "hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2,
    "num_attention_heads": 2, "num_key_value_heads": 1, "max_position_embeddings": 512,
    "pad_token_id": 0, "eos_token_id": 1, "bos_token_id": 2,
}  # fmt: skip
GRANITE = SIZES | {
    "embedding_multiplier": 3.0, "residual_multiplier": 0.4, "attention_multiplier": 0.1, "logits_scaling": 0.7,
}  # fmt: skip
VISION = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "patch_size": 2}
SLIDING, FULL = "sliding_attention", "full_attention"


def configs() -> dict[str, Any]:
    """Gemma and Qwen3.5 come with a vision tower, as their published checkpoints do."""
    gemma3 = SIZES | {
        "num_hidden_layers": 6, "head_dim": 16, "query_pre_attn_scalar": 16, "sliding_window": 20,
        "rope_parameters": {
            FULL: {"rope_type": "linear", "factor": 8.0, "rope_theta": 500.0},
            SLIDING: {"rope_type": "default", "rope_theta": 10000.0},
        },
    }  # fmt: skip
    gemma4 = SIZES | {
        "num_hidden_layers": 6, "layer_types": [SLIDING, FULL] * 3, "head_dim": 16, "global_head_dim": 32,
        "sliding_window": 20, "num_kv_shared_layers": 2, "use_double_wide_mlp": True, "final_logit_softcapping": 3.0,
        "hidden_size_per_layer_input": 32, "vocab_size_per_layer_input": VOCABULARY,
    }  # fmt: skip
    qwen = SIZES | {
        "num_hidden_layers": 4, "head_dim": 32, "linear_num_key_heads": 2, "linear_num_value_heads": 4,
        "linear_key_head_dim": 16, "linear_value_head_dim": 16, "mtp_num_hidden_layers": 1,
        "rope_parameters": {"rope_type": "default", "rope_theta": 500.0, "mrope_section": [2, 1, 1]},
    }  # fmt: skip
    qwen_vision = VISION | {"depth": 1, "num_heads": 1, "out_hidden_size": 32, "num_position_embeddings": 4}
    granite4 = GRANITE | {
        "layer_types": ["attention"] * 2, "num_local_experts": 0, "num_experts_per_tok": 0,
        "shared_intermediate_size": 32, "position_embedding_type": "rope", "mamba_n_heads": 4,
    }  # fmt: skip
    return {
        "granite3": transformers.GraniteConfig(**GRANITE),
        "granite4": transformers.GraniteMoeHybridConfig(**granite4),
        "smollm3": transformers.SmolLM3Config(**SIZES | {"num_hidden_layers": 4, "rope_theta": 500.0}),
        "gemma3": transformers.Gemma3Config(
            text_config=gemma3, vision_config=VISION | {"image_size": 4}, mm_tokens_per_image=4
        ),
        "gemma4": transformers.Gemma4Config(
            text_config=gemma4,
            vision_config=VISION | {"num_key_value_heads": 1, "head_dim": 8, "position_embedding_size": 4},
        ),
        "qwen3_5": transformers.Qwen3_5Config(text_config=qwen, vision_config=qwen_vision),
    }


def generate(config: Any) -> Any:
    has_tower = hasattr(config, "vision_config")
    kind = transformers.AutoModelForImageTextToText if has_tower else transformers.AutoModelForCausalLM
    model = kind.from_config(config).eval()
    torch.manual_seed(1)
    for name, tensor in model.state_dict().items():
        is_gain = tensor.dim() == 1 and ("norm" in name or "layer_scalar" in name)
        # Some families store a gain less 1, and a new model shows which.
        centre = float(tensor.mean()) if is_gain else -2.0 if "A_log" in name else 0.0
        tensor.copy_((centre + 0.6 * (torch.rand(tensor.shape) - 0.5)).bfloat16())
    return model


def write_tokenizer(name: str, folder: Path) -> None:
    """One token a byte, and a few that are merged."""
    special = ["<pad>", "<eos>", "<bos>", "<unk>"]
    is_gemma = name.startswith("gemma")
    if is_gemma:
        merges = [("▁", "t"), ("h", "e"), ("▁t", "he"), ("a", "t"), ("o", "n")]
        singles = [f"<0x{byte:02X}>" for byte in range(256)] + list("▁theaon")
    else:
        merges = [("Ġ", letter) for letter in "tsoabcdfmw"] + [("h", "e"), ("Ġt", "he")]
        singles = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
    tokens = special + singles + [left + right for left, right in merges]
    assert len(tokens) == VOCABULARY
    vocabulary = {token: index for index, token in enumerate(tokens)}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE(vocabulary, merges, byte_fallback=is_gemma))
    tokenizer.add_special_tokens(special)
    if is_gemma:
        decoders = tokenizers.decoders
        tokenizer.normalizer = tokenizers.normalizers.Replace(" ", "▁")
        tokenizer.decoder = decoders.Sequence([decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()])
        tokenizer.post_processor = tokenizers.processors.TemplateProcessing("<bos> $A", special_tokens=[("<bos>", 2)])
    else:
        tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
        tokenizer.decoder = tokenizers.decoders.ByteLevel()
    tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
    config = {"tokenizer_class": "PreTrainedTokenizerFast", "bos_token": "<bos>", "eos_token": "<eos>"}
    config |= {"unk_token": "<unk>", "pad_token": "<pad>"}
    (folder / "tokenizer_config.json").write_text(json.dumps(config) + "\n")
    if name == "gemma3":
        proto = sentencepiece_model_pb2.ModelProto()
        proto.trainer_spec.model_type, proto.trainer_spec.byte_fallback = proto.trainer_spec.BPE, True
        kinds = [3, 3, 3, 2] + [6] * 256 + [1] * 12
        for index, (token, kind) in enumerate(zip(tokens, kinds, strict=True)):
            proto.pieces.add(piece=token, score=-index, type=kind)
        (folder / "tokenizer.model").write_bytes(proto.SerializeToString())


def add_guessing_layer(folder: Path) -> None:
    """A published Qwen3.5 has one more layer that guesses tokens ahead. transformers neither runs nor saves it."""
    tensors = safetensors.torch.load_file(folder / "model.safetensors")
    last = "model.language_model.layers.3."
    more = {name.replace(last, "mtp.layers.0."): tensor.clone() for name, tensor in tensors.items() if last in name}
    for name in ["norm", "pre_fc_norm_embedding", "pre_fc_norm_hidden"]:
        more[f"mtp.{name}.weight"] = torch.zeros(32, dtype=torch.bfloat16)
    more["mtp.fc.weight"] = torch.zeros(32, 64, dtype=torch.bfloat16)
    safetensors.torch.save_file(tensors | more, folder / "model.safetensors", {"format": "pt"})


def convert(source: Path, folder: Path, gguf_file: Path, *flags: str) -> None:
    """The converter knows a pre-tokenizer only by a real vocabulary's hash, so it is told the name."""
    arguments = ["convert", str(folder), "--outtype", "bf16", "--outfile", str(gguf_file), "--model-name", "tiny"]
    arguments.extend(flags)
    text_model = importlib.import_module("conversion.base").TextModel
    with patch.object(sys, "argv", arguments), patch.object(text_model, "get_vocab_base_pre", return_value="gpt-2"):
        runpy.run_path(str(source / "convert_hf_to_gguf.py"), run_name="__main__")


def blocks(name: str) -> dict[str, Any]:
    """Arbitrary blocks of one type, and the weights that llama.cpp's Python package reads from them."""
    gguf = importlib.import_module("gguf")
    kind = gguf.GGMLQuantizationType[name]
    weights, size = gguf.GGML_QUANT_SIZES[kind]
    data = numpy.random.default_rng(1).integers(0, 256, (256 // weights, size), dtype=numpy.uint8)
    data[:, :2] = numpy.array([0.25], dtype=numpy.float16).view(numpy.uint8)
    return {"bytes": data.flatten().tolist(), "weights": gguf.dequantize(data, kind).flatten().tolist()}


def main() -> None:
    source = Path(sys.argv[1])
    sys.path[:0] = [str(source), str(source / "gguf-py")]
    versions = f"transformers {transformers.__version__}, torch {torch.__version__}, float32, CPU"
    expected: dict[str, Any] = {"source": versions, "ids": IDS, "IQ4_NL": blocks("IQ4_NL"), "IQ4_XS": blocks("IQ4_XS")}
    for name, config in configs().items():
        model = generate(config)
        with torch.no_grad():
            logits = model(torch.tensor([IDS]), use_cache=False).logits[0, :, ::32]
        expected[name] = [round(logit, 5) for logit in logits.flatten().tolist()]
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            model.bfloat16().save_pretrained(folder)
            # transformers saves this kind of layer under a newer name, which the converter doesn't know for Granite 4.
            if name == "granite4":
                saved = folder / "config.json"
                saved.write_text(saved.read_text().replace('"full_attention"', '"attention"'))
            write_tokenizer(name, folder)
            if name == "qwen3_5":
                add_guessing_layer(folder)
                convert(source, folder, HERE / "qwen3_5-joined.gguf")
                # Until lately the converter kept these matrices apart, and an older llama-server reads only that form.
                qwen = importlib.import_module("conversion.qwen").Qwen3_5TextModel
                with patch.object(qwen, "_SHARED_INPUT_MERGES", ()):
                    convert(source, folder, HERE / f"{name}.gguf", "--no-mtp")
            else:
                convert(source, folder, HERE / f"{name}.gguf")
            (HERE / name).mkdir(exist_ok=True)
            for file in ["config.json", "model.safetensors", "tokenizer.json"]:
                shutil.copy(folder / file, HERE / name)
    lines = [f"{json.dumps(key)}: {json.dumps(value)}" for key, value in expected.items()]
    (HERE / "expected.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
