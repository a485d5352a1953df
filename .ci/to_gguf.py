"""Convert a SmolLM2 or dense Granite 4 checkpoint to an 8-bit GGUF file.

Usage: to_gguf.py CHECKPOINT_DIR OUTPUT

conda-forge's llama.cpp comes without a converter, and these two need neither
PyTorch nor Transformers. Granite is the same network, with four scale factors.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

Weights = NDArray[np.float32]
JSON = dict[str, Any]

Q8_0 = gguf.GGMLQuantizationType.Q8_0

# llama.cpp's names for each model type's architecture and pre-tokenizer.
FAMILIES = {"llama": ("llama", "smollm"), "granitemoehybrid": ("granite", "dbrx")}


def read_tensors(path: Path) -> Iterator[tuple[str, Weights]]:
    """Read a safetensors file of bfloat16, a type that NumPy lacks."""
    data = np.memmap(path, mode="r")
    body = 8 + int.from_bytes(data[:8].tobytes(), "little")
    header = json.loads(data[8:body].tobytes())
    header.pop("__metadata__", None)
    for name, entry in header.items():
        if entry["dtype"] != "BF16":
            sys.exit(f"{path}: {name} is {entry['dtype']}, not BF16")
        start, end = entry["data_offsets"]
        # A bfloat16 is the upper half of a float32.
        bits = data[body + start : body + end].view("<u2").astype(np.uint32) << 16
        yield name, bits.view(np.float32).reshape(entry["shape"])


def with_llama_names(tensors: Iterator[tuple[str, Weights]]) -> Iterator[tuple[str, Weights]]:
    """Rename Granite's feed-forward weights, and part the two that it stacks."""
    for name, weights in tensors:
        layer, _, part = name.partition("shared_mlp.")
        if part == "input_linear.weight":
            gate, up = np.split(weights, 2)
            yield layer + "mlp.gate_proj.weight", gate
            yield layer + "mlp.up_proj.weight", up
        elif part == "output_linear.weight":
            yield layer + "mlp.down_proj.weight", weights
        else:
            yield name, weights


def pair_rotary_rows(weights: Weights, head_size: int) -> Weights:
    """Put rows i and i + head_size/2 of each head side by side.

    They are the pair that the position embedding rotates, and llama.cpp expects
    the two to be neighbours.
    """
    within_head = np.arange(head_size).reshape(2, -1).T.ravel()
    heads = np.arange(0, len(weights), head_size)
    return weights[np.add.outer(heads, within_head).ravel()]


def add_shape(out: gguf.GGUFWriter, config: JSON) -> None:
    out.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    out.add_block_count(config["num_hidden_layers"])
    out.add_context_length(config["max_position_embeddings"])
    out.add_embedding_length(config["hidden_size"])
    out.add_feed_forward_length(config["intermediate_size"])
    out.add_head_count(config["num_attention_heads"])
    out.add_head_count_kv(config["num_key_value_heads"])
    out.add_layer_norm_rms_eps(config["rms_norm_eps"])
    out.add_rope_freq_base(config["rope_theta"])
    if "logits_scaling" in config:
        out.add_attention_scale(config["attention_multiplier"])
        out.add_embedding_scale(config["embedding_multiplier"])
        out.add_residual_scale(config["residual_multiplier"])
        out.add_logit_scale(config["logits_scaling"])


def add_tokenizer(out: gguf.GGUFWriter, checkpoint: Path, pre_tokenizer: str) -> None:
    tokenizer = json.loads((checkpoint / "tokenizer.json").read_bytes())
    ids: dict[str, int] = tokenizer["model"]["vocab"]
    tokens = sorted(ids, key=ids.__getitem__)
    added = {
        t["content"]: gguf.TokenType.CONTROL if t["special"] else gguf.TokenType.USER_DEFINED
        for t in tokenizer["added_tokens"]
    }
    out.add_tokenizer_model("gpt2")
    out.add_tokenizer_pre(pre_tokenizer)
    out.add_token_list(tokens)
    out.add_token_types([added.get(t, gguf.TokenType.NORMAL) for t in tokens])
    out.add_add_bos_token(False)
    # The merges, the ids of the special tokens and the chat template.
    gguf.SpecialVocab(checkpoint, load_merges=True).add_to_gguf(out)


def add_weights(out: gguf.GGUFWriter, checkpoint: Path, config: JSON) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head_size = config["hidden_size"] // config["num_attention_heads"]
    for source, weights in with_llama_names(read_tensors(checkpoint / "model.safetensors")):
        name = names[source.removesuffix(".weight")] + ".weight"
        if source.endswith(("q_proj.weight", "k_proj.weight")):
            weights = pair_rotary_rows(weights, head_size)
        if weights.ndim == 1:
            out.add_tensor(name, weights)
        else:
            out.add_tensor(name, gguf.quantize(weights, Q8_0), raw_dtype=Q8_0)


def convert(checkpoint: Path, output: Path) -> None:
    config = json.loads((checkpoint / "config.json").read_bytes())
    architecture, pre_tokenizer = FAMILIES[config["model_type"]]
    out = gguf.GGUFWriter(output, architecture)
    add_shape(out, config)
    add_tokenizer(out, checkpoint, pre_tokenizer)
    add_weights(out, checkpoint, config)
    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.write_tensors_to_file()
    out.close()


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    convert(Path(sys.argv[1]), Path(sys.argv[2]))
