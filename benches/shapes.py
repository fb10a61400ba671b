"""Writes GGUF files in Q8_0 with the shapes of Gemma 3 270M and Qwen3.5 0.8B, for the benchmarks peer and branch.

    python3 benches/shapes.py LLAMA_CPP_SOURCE FOLDER

The weights are random, so the files are good only for timing. The vocabularies are real ones from llama.cpp's source:
that of Qwen3.5, and that of Gemma 4, which is as large as Gemma 3's. It needs the packages that gguf-py needs.
"""

import importlib
import sys
from pathlib import Path
from typing import Any

import numpy

SOURCE, FOLDER = map(Path, sys.argv[1:])
sys.path.insert(0, str(SOURCE / "gguf-py"))
gguf = importlib.import_module("gguf")
random = numpy.random.default_rng(1)


def start(name: str, architecture: str, vocabulary: str, keys: dict[str, int | float]) -> tuple[Any, int]:
    """Gives the writer, and the number of tokens."""
    writer = gguf.GGUFWriter(FOLDER / f"{name}.gguf", architecture)
    for key, value in keys.items():
        (writer.add_uint32 if isinstance(value, int) else writer.add_float32)(f"{architecture}.{key}", value)
    fields = gguf.GGUFReader(SOURCE / "models" / f"ggml-vocab-{vocabulary}.gguf").fields
    # Gemma 3's tokenizer is SentencePiece, which has no list of merges.
    skipped = ["tokenizer.ggml.model", "tokenizer.ggml.merges"] if architecture == "gemma3" else []
    for key, field in fields.items():
        if key.startswith("tokenizer.") and key not in skipped:
            writer.add_key_value(key, field.contents(), *field.types)
    if skipped:
        writer.add_tokenizer_model("llama")
    return writer, len(fields["tokenizer.ggml.tokens"].data)


def add_matrices(writer: Any, prefix: str, shapes: dict[str, tuple[int, int]]) -> None:
    for name, (outputs, inputs) in shapes.items():
        blocks = random.integers(0, 256, (outputs * inputs // 32, 34), dtype=numpy.uint8)
        blocks[:, :2] = numpy.array([3e-4], dtype=numpy.float16).view(numpy.uint8)
        kind = gguf.GGMLQuantizationType.Q8_0
        writer.add_tensor(f"{prefix}{name}.weight", blocks.reshape(outputs, -1), raw_dtype=kind)


def add_gains(writer: Any, prefix: str, size: int, names: list[str]) -> None:
    for name in names:
        writer.add_tensor(f"{prefix}{name}.weight", numpy.ones(size, dtype=numpy.float32))


def finish(writer: Any, tokens: int, width: int) -> None:
    add_matrices(writer, "", {"token_embd": (tokens, width)})
    add_gains(writer, "", width, ["output_norm"])
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def common_keys(layers: int, width: int, inner: int, heads: int, key_heads: int) -> dict[str, int | float]:
    return {
        "context_length": 32768, "block_count": layers, "embedding_length": width, "feed_forward_length": inner,
        "attention.head_count": heads, "attention.head_count_kv": key_heads, "attention.key_length": 256,
        "attention.value_length": 256, "attention.layer_norm_rms_epsilon": 1e-6, "rope.freq_base": 1e6,
    }  # fmt: skip


def gemma3() -> None:
    keys = common_keys(18, 640, 2048, 4, 1) | {"attention.sliding_window": 512}
    writer, tokens = start("gemma3-270m", "gemma3", "gemma-4", keys)
    for layer in range(18):
        prefix = f"blk.{layer}."
        add_gains(writer, prefix, 640, ["attn_norm", "post_attention_norm", "ffn_norm", "post_ffw_norm"])
        add_gains(writer, prefix, 256, ["attn_q_norm", "attn_k_norm"])
        add_matrices(writer, prefix, {"attn_q": (1024, 640), "attn_k": (256, 640), "attn_v": (256, 640)})
        add_matrices(writer, prefix, {"attn_output": (640, 1024), "ffn_gate": (2048, 640), "ffn_up": (2048, 640)})
        add_matrices(writer, prefix, {"ffn_down": (640, 2048)})
    finish(writer, tokens, 640)


def qwen3_5() -> None:
    keys = common_keys(24, 1024, 3584, 8, 2) | {
        "rope.dimension_count": 64, "ssm.conv_kernel": 4, "ssm.state_size": 128, "ssm.group_count": 16,
        "ssm.time_step_rank": 16, "ssm.inner_size": 2048, "full_attention_interval": 4,
    }  # fmt: skip
    writer, _ = start("qwen3.5-0.8b", "qwen35", "qwen35", keys)
    # The model has more tokens than this file of its vocabulary.
    tokens = 248320
    texts, kinds = (writer.kv_data[0][f"tokenizer.ggml.{key}"].value for key in ["tokens", "token_type"])
    texts.extend([f"[PAD{index}]" for index in range(len(texts), tokens)])
    kinds.extend([int(gguf.TokenType.UNUSED)] * (tokens - len(kinds)))
    writer.add_rope_dimension_sections([11, 11, 10, 0])
    for layer in range(24):
        prefix = f"blk.{layer}."
        add_gains(writer, prefix, 1024, ["attn_norm", "post_attention_norm"])
        if layer % 4 == 3:
            add_gains(writer, prefix, 256, ["attn_q_norm", "attn_k_norm"])
            add_matrices(writer, prefix, {"attn_q": (4096, 1024), "attn_k": (512, 1024), "attn_v": (512, 1024)})
            add_matrices(writer, prefix, {"attn_output": (1024, 2048)})
        else:
            add_gains(writer, prefix, 128, ["ssm_norm"])
            add_matrices(writer, prefix, {"attn_qkv": (6144, 1024), "attn_gate": (2048, 1024)})
            add_matrices(writer, prefix, {"ssm_beta": (16, 1024), "ssm_alpha": (16, 1024), "ssm_out": (1024, 2048)})
            writer.add_tensor(f"{prefix}ssm_conv1d.weight", random.random((6144, 4), dtype=numpy.float32))
            writer.add_tensor(f"{prefix}ssm_a", numpy.full(16, -0.1, dtype=numpy.float32))
            writer.add_tensor(f"{prefix}ssm_dt.bias", numpy.zeros(16, dtype=numpy.float32))
        add_matrices(writer, prefix, {"ffn_gate": (3584, 1024), "ffn_up": (3584, 1024), "ffn_down": (1024, 3584)})
    finish(writer, tokens, 1024)


gemma3()
qwen3_5()
