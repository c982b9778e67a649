"""Write SmolLM2-135M-Instruct as a GGUF file that llama-server can load.

    pip install -r requirements.txt
    python small_chat_model.py smol.gguf
    llama-server -m smol.gguf --host 127.0.0.1 --port 8081 --jinja -c 4096

The model is far too small to be a good agent. It is for checking the wire
format against a real server, and for seeing what a bad model does to us.
"""

import json
import sys
from pathlib import Path

import gguf
import ml_dtypes  # noqa: F401  (teaches numpy bfloat16)
import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from safetensors.numpy import load_file

REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"
FILES = ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"]


def download() -> Path:
    """Fetch the files by name, since not every mirror can list a repository."""
    paths = [hf_hub_download(REPOSITORY, name) for name in FILES]
    return Path(paths[0]).parent


def interleave_rotary_halves(weight: NDArray[np.float32], head_count: int) -> NDArray[np.float32]:
    rows, columns = weight.shape
    return weight.reshape(head_count, 2, -1, columns).swapaxes(1, 2).reshape(rows, columns)


def write(path: str) -> None:
    folder = download()
    config = json.loads((folder / "config.json").read_text())
    tokenizer = json.loads((folder / "tokenizer.json").read_text())
    heads, kv_heads = config["num_attention_heads"], config["num_key_value_heads"]

    out = gguf.GGUFWriter(path, "llama")
    out.add_context_length(config["max_position_embeddings"])
    out.add_embedding_length(config["hidden_size"])
    out.add_feed_forward_length(config["intermediate_size"])
    out.add_block_count(config["num_hidden_layers"])
    out.add_head_count(heads)
    out.add_head_count_kv(kv_heads)
    out.add_rope_freq_base(config["rope_theta"])
    out.add_layer_norm_rms_eps(config["rms_norm_eps"])

    vocab = tokenizer["model"]["vocab"]
    tokens = sorted(vocab, key=vocab.get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    out.add_tokenizer_model("gpt2")
    out.add_tokenizer_pre("smollm")
    out.add_token_list(tokens)
    out.add_token_types([gguf.TokenType.CONTROL if t in special else gguf.TokenType.NORMAL for t in tokens])
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(out)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, stored in load_file(folder / "model.safetensors").items():
        weight = stored.astype(np.float32)
        if "q_proj" in name:
            weight = interleave_rotary_halves(weight, heads)
        if "k_proj" in name:
            weight = interleave_rotary_halves(weight, kv_heads)
        tensor = names.get_name(name, try_suffixes=[".weight"])
        if tensor is None:
            sys.exit(f"GGUF has no name for the tensor {name}")
        # Kept at 32 bits: a build of llama.cpp without AVX is several times slower on 16.
        out.add_tensor(tensor, weight)

    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.write_tensors_to_file()
    out.close()


if __name__ == "__main__":
    write(sys.argv[1])
