"""A small GGUF model, and the config.json of two others."""

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Ggml

LLAMA_3_8B = {
    "model_type": "llama",
    "hidden_size": 4096,
    "intermediate_size": 14336,
    "num_hidden_layers": 32,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "vocab_size": 128256,
}
TINY = LLAMA_3_8B | {"hidden_size": 256, "intermediate_size": 256, "num_hidden_layers": 2}
TINY |= {"num_attention_heads": 4, "num_key_value_heads": 2, "vocab_size": 100}
TENSORS = {
    "blk.0.attn_q.weight": (Ggml.Q4_K, 8, 256),
    "blk.1.attn_q.weight": (Ggml.Q4_K, 8, 256),
    "blk.0.ffn_down.weight": (Ggml.Q6_K, 8, 256),
    "blk.0.ffn_up_exps.weight": (Ggml.MXFP4, 4, 6, 64),
    "blk.0.attn_norm.weight": (Ggml.F32, 256),
    "output.weight": (Ggml.F16, 5, 16),
    "blk.0.attn_v.weight": (Ggml.IQ4_XS, 2, 256),
}


def write_model(path, endianess=gguf.GGUFEndian.LITTLE, tensors=TENSORS, causal=True, **splitting):
    writer = gguf.GGUFWriter(path, "llama", endianess=endianess, **splitting)
    writer.add_causal_attention(causal)
    writer.add_token_list(["a", "é", ""])
    writer.add_token_scores([0.0, 1.0, 2.0])
    writer.add_array("nested", [[1, 2], [3]])
    writer.add_bool("flag", True)
    for name, (kind, *shape) in tensors.items():
        data = np.zeros(gguf.quant_shape_to_byte_shape(shape, kind), np.uint8)
        writer.add_tensor(name, data, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path
