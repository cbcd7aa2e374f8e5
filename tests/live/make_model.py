# /// script
# dependencies = ["gguf", "huggingface_hub", "numpy"]
# ///
"""Download SmolLM2-135M-Instruct (Apache-2.0, by Hugging Face) and save it for llama.cpp: make_model.py OUT.gguf."""

import json
import sys
from pathlib import Path

import gguf
import numpy
from huggingface_hub import hf_hub_download

REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"


def download(name):
    return Path(hf_hub_download(REPOSITORY, name))


def read_weights(path):
    """A safetensors file is a JSON header with its length in front, then raw tensors: here bfloat16."""
    content = path.read_bytes()
    start = 8 + int.from_bytes(content[:8], "little")
    for name, facts in json.loads(content[8:start]).items():
        if name != "__metadata__":
            assert facts["dtype"] == "BF16", facts
            begin, end = facts["data_offsets"]
            upper_halves = numpy.frombuffer(content[start + begin : start + end], "<u2").astype("<u4")
            yield name, (upper_halves << 16).view("<f4").reshape(facts["shape"])


def interleave_rotary_pairs(weight, head_size):
    """Transformers pairs row i of a head with row i + half; llama.cpp pairs neighbours."""
    within_head = [row for first in range(head_size // 2) for row in (first, first + head_size // 2)]
    return weight[[head + row for head in range(0, len(weight), head_size) for row in within_head]]


def describe_network(writer, config, head_size):
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_dimension_count(head_size)
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])


def describe_tokenizer(writer, config, tokenizer):
    tokens = {number: token for token, number in tokenizer["model"]["vocab"].items()}
    control = {each["id"] for each in tokenizer["added_tokens"]}
    numbers = range(len(tokens))
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list([tokens[number] for number in numbers])
    writer.add_token_types([gguf.TokenType.CONTROL if each in control else gguf.TokenType.NORMAL for each in numbers])
    writer.add_token_merges(
        [" ".join(pair) if isinstance(pair, list) else pair for pair in tokenizer["model"]["merges"]]
    )
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def main(target):
    config = json.loads(download("config.json").read_bytes())
    head_size = config["hidden_size"] // config["num_attention_heads"]
    writer = gguf.GGUFWriter(target, "llama")
    describe_network(writer, config, head_size)
    describe_tokenizer(writer, config, json.loads(download("tokenizer.json").read_bytes()))
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, weight in read_weights(download("model.safetensors")):
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            weight = interleave_rotary_pairs(weight, head_size)
        kind = gguf.GGMLQuantizationType.Q8_0 if weight.ndim == 2 else gguf.GGMLQuantizationType.F32
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), gguf.quantize(weight, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    main(sys.argv[1])
