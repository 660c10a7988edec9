"""Rewrites SmolLM3's safetensors as a BF16 GGUF file, without PyTorch: convert.py FOLDER OUTPUT"""

import json
import sys
from pathlib import Path

import gguf
import numpy as np

folder, output = Path(sys.argv[1]), sys.argv[2]
config = json.loads((folder / "config.json").read_text())
tokenizer = json.loads((folder / "tokenizer.json").read_text(encoding="utf-8"))
writer = gguf.GGUFWriter(output, "smollm3")

writer.add_name("SmolLM3-3B")
writer.add_block_count(config["num_hidden_layers"])
writer.add_context_length(config["max_position_embeddings"])
writer.add_embedding_length(config["hidden_size"])
writer.add_feed_forward_length(config["intermediate_size"])
writer.add_head_count(config["num_attention_heads"])
writer.add_head_count_kv(config["num_key_value_heads"])
writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
writer.add_rope_freq_base(config["rope_theta"])

tokens = {index: (text, gguf.TokenType.NORMAL) for text, index in tokenizer["model"]["vocab"].items()}
for added in tokenizer["added_tokens"]:
    kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
    tokens[added["id"]] = (added["content"], kind)
texts, kinds = zip(*(tokens[index] for index in range(config["vocab_size"])))
writer.add_tokenizer_model("gpt2")
writer.add_tokenizer_pre("llama-bpe")
writer.add_token_list(list(texts))
writer.add_token_types([int(kind) for kind in kinds])
writer.add_token_merges([" ".join(pair) for pair in tokenizer["model"]["merges"]])
writer.add_bos_token_id(config["bos_token_id"])
writer.add_eos_token_id(config["eos_token_id"])
writer.add_add_bos_token(False)
writer.add_chat_template((Path(__file__).parent / "chat-template.jinja").read_text())


def tensors(path):
    """Yields BF16 tensors as raw 16-bit integers, since NumPy has no such type."""
    file = np.memmap(path, mode="r")
    start = 8 + int.from_bytes(file[:8].tobytes(), "little")
    for name, entry in json.loads(file[8:start].tobytes()).items():
        if name != "__metadata__":
            first, last = entry["data_offsets"]
            yield name, file[start + first : start + last].view(np.uint16).reshape(entry["shape"])


def interleaved(weights, heads):
    """llama.cpp rotates neighbouring pairs of a head, where the checkpoint rotates its halves."""
    return weights.reshape(heads, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)


names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.SMOLLM3, config["num_hidden_layers"])
for path in sorted(folder.glob("*.safetensors")):
    for name, weights in tensors(path):
        if name.endswith("q_proj.weight"):
            weights = interleaved(weights, config["num_attention_heads"])
        if name.endswith("k_proj.weight"):
            weights = interleaved(weights, config["num_key_value_heads"])
        target = names.get_name(name, try_suffixes=(".weight",))
        if weights.ndim == 1:
            writer.add_tensor(target, (weights.astype(np.uint32) << 16).view(np.float32))
        else:
            writer.add_tensor(target, weights, raw_dtype=gguf.GGMLQuantizationType.BF16)

writer.write_header_to_file()
writer.write_kv_data_to_file()
writer.write_tensors_to_file()
writer.close()
