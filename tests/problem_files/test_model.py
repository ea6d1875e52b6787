"""A model's operations, from a config.json and from a GGUF file, and the report on them."""

import codecs
import json

import gguf
import numpy as np
import pytest
from gguf import GGMLQuantizationType as Ggml
from gguf_models import LLAMA_3_8B, TINY
from support import run_cli

import jmbench
from jmbench.errors import InputError
from jmbench.runner.options import Options
from jmbench.runner.planning.problems import list_problems
from jmbench.workloads import workload_of


@pytest.fixture
def config(tmp_path):
    def write(base=LLAMA_3_8B, **changes):
        (tmp_path / "config.json").write_text(json.dumps(base | changes, indent=1))
        return tmp_path / "config.json"

    return write


def operations(path, tokens=1, **options):
    listed = list_problems(Options.from_keywords({"model": path, "tokens": tokens, **options}))
    return {problem.name: problem for problem in listed}


@pytest.mark.parametrize("tokens", [1, 512])
def test_the_flops_of_llama_3_8b_agree_with_a_count_by_hand(config, tokens):
    in_layers, logits = 6_979_321_856, 128256 * 4096  # with the table of tokens, 8.03e9 weights
    scores = sum(range(4096 - tokens + 1, 4096 + 1))
    found = operations(config(), tokens).values()
    assert sum(p.count * workload_of(p).flops(p) for p in found) == (
        2 * tokens * in_layers + 2 * logits + 32 * 32 * scores * 4 * 128
    )


@pytest.mark.parametrize(
    ("changes", "counts"),
    [
        ({"model_type": "mistral"}, {"sliding": 32}),
        ({"model_type": "mistral", "sliding_window": None}, {"attention": 32}),
        ({"model_type": "mistral", "sliding_window": 8192}, {"attention": 32}),
        ({"model_type": "qwen2", "sliding_window": 64}, {"attention": 32}),
        ({"model_type": "qwen3", "use_sliding_window": True}, {"attention": 28, "sliding": 4}),
        ({"model_type": "gemma2"}, {"attention": 16, "sliding": 16}),
        ({"model_type": "gemma3", "text_config": LLAMA_3_8B}, {"attention": 5, "sliding": 27}),
        (
            {"model_type": "gemma3_text", "layer_types": ["sliding_attention", "full_attention"]},
            {"attention": 31, "sliding": 1},
        ),
    ],
)
def test_windows(config, changes, counts):
    found = operations(config(**changes), context=8192).items()
    assert {name: p.count for name, p in found if p.op == "attention"} == counts


def test_experts(config):
    mixtral = operations(config(model_type="mixtral", num_local_experts=8, num_experts_per_tok=2))
    down = mixtral["ffn_down_exps"]
    assert (down.n, down.k, down.experts, down.top_k, down.count) == (4096, 14336, 8, 2, 32)
    assert mixtral["ffn_gate_inp"].n == 8 and "ffn_up" not in mixtral

    sizes = {"moe_intermediate_size": 1408, "shared_expert_intermediate_size": 5632}
    sizes |= {"num_experts": 60, "num_experts_per_tok": 4, "mlp_only_layers": [0, 1]}
    qwen = operations(config(model_type="qwen2_moe", **sizes))
    ups = {name: (p.n, p.count) for name, p in qwen.items() if name.startswith("ffn_up")}
    assert ups == {"ffn_up": (14336, 2), "ffn_up_exps": (1408, 30), "ffn_up_shexp": (5632, 30)}
    assert qwen["attn_k"].bias and not qwen["attn_output"].bias


def test_an_option_goes_to_the_operations_that_take_it(config):
    found = operations(config(), weights="q4_k", activations="q8_1")
    assert (found["ffn_gate"].weights, found["ffn_gate"].epilogue) == ("q4_k", "silu")
    assert (found["attention"].weights, found["attention"].kv_heads) == (None, 8)


def test_a_config_reads_alike_however_it_was_saved(config):
    path = config()
    clean = operations(path)
    path.write_bytes(codecs.BOM_UTF8 + path.read_bytes().replace(b"\n", b"\r\n"))
    assert operations(path) == operations(path.parent) == clean


@pytest.mark.parametrize(
    ("changes", "options", "says"),
    [
        ({"model_type": "mamba"}, {}, "architecture 'mamba' is not one of llama,"),
        ({"hidden_size": None}, {}, "hidden_size is missing"),
        ({"vocab_size": "many"}, {}, "vocab_size is .*many"),
        ({"num_hidden_layers": 10**9}, {}, "from 1 to 10000"),
        ({"model_type": "mixtral"}, {}, "num_experts is missing"),
        ({}, {"tokens": 512, "context": 100}, "no room for 512 tokens"),
        ({}, {"size": 64}, "--size is the model's to say"),
        ({}, {"weights": "q4_0,q8_0"}, "one set of types"),
    ],
)
def test_what_cannot_be_known_is_refused(config, changes, options, says):
    with pytest.raises(InputError, match=says):
        operations(config(**changes), **options)


@pytest.mark.parametrize("text", ["", "[1]", "{", '{"hidden_size": 1}', "[" * 100_000])
def test_another_file_is_refused(tmp_path, text):
    (tmp_path / "other").write_text(text)
    with pytest.raises(InputError, match=r"config\.json"):
        operations(tmp_path / "other")


def write_gguf(path, architecture="gemma2", more=(), **splitting):
    writer = gguf.GGUFWriter(path, architecture, **splitting)
    writer.add_block_count(2)
    writer.add_embedding_length(256)
    writer.add_head_count(4)
    writer.add_head_count_kv(2)
    writer.add_sliding_window(16)
    writer.add_expert_used_count(2)
    tensors = {"token_embd": (Ggml.Q8_0, 100, 256), **dict(more)}
    for layer, kind in enumerate((Ggml.Q6_K, Ggml.Q4_K)):
        tensors[f"blk.{layer}.attn_norm"] = (Ggml.F32, 256)
        tensors[f"blk.{layer}.attn_v"] = (kind, 128, 256)
        tensors[f"blk.{layer}.ffn_gate_exps"] = (Ggml.Q4_K, 3, 32, 256)
    for name, (kind, *shape) in tensors.items():
        data = np.zeros(gguf.quant_shape_to_byte_shape(shape, kind), np.uint8)
        writer.add_tensor(f"{name}.weight", data, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def test_a_split_gguf_model_keeps_each_tensors_format(tmp_path):
    write_gguf(tmp_path / "m.gguf", split_max_tensors=3)
    options = Options.from_keywords({"model": tmp_path / "m-00002-of-00003.gguf", "tokens": 7})
    found = [(p.name, p.shape, p.weights, p.count) for p in list_problems(options)]
    assert found == [
        ("attention", "1x4x7x4096x64", None, 1),
        ("sliding", "1x4x7x4096x64", None, 1),
        ("attn_v", "7x128x256", "q6_k", 1),
        ("attn_v", "7x128x256", "q4_k", 1),
        ("ffn_gate_exps", "7x32x256", "q4_k", 2),
        ("output", "1x100x256", "q8_0", 1),
    ]


@pytest.mark.parametrize(
    ("changes", "says"),
    [
        ({"architecture": "rwkv6"}, "'rwkv6' is not one of"),
        ({"more": {"blk.0.ssm_in": (Ggml.F32, 8, 8)}}, "what gemma2 does with 'blk.0.ssm_in"),
    ],
)
def test_an_unknown_gguf_model_is_refused_by_name(tmp_path, changes, says):
    write_gguf(tmp_path / "m.gguf", **changes)
    with pytest.raises(InputError, match=says):
        operations(tmp_path / "m.gguf")


@pytest.mark.parametrize(("base", "cache"), [(TINY, "hot"), (LLAMA_3_8B, "cold")])
def test_a_model_that_overflows_the_cache_is_timed_cold(config, base, cache):
    frame = jmbench.run(model=config(base), context=512, device="cpu", list=True)
    assert set(frame.cache) == {cache}


def test_the_report_adds_up(config, tmp_path):
    options = [
        "--tokens=1",
        "--context=64",
        "--device=cpu",
        "--iterations=2",
        "--no-peak",
        "--json",
    ]
    done = run_cli("model", config(TINY), *options, tmp_path / "model.json")
    assert done.returncode == 0, done.stderr
    frame = jmbench.load(tmp_path / "model.json")
    assert set(frame.status) == {"passed"} and set(frame.tokens) == {1}
    total = frame.groupby("name").agg({"ms_per_iteration": "min", "count": "first"}).prod(axis=1)
    stated = float(done.stdout.split("Total for decode of 1 token: ")[1].split()[0])
    assert stated == pytest.approx(total.sum(), rel=1e-3)
    assert "matrix operations only" in done.stdout


def test_a_part_of_a_pass_has_no_total(config, tmp_path):
    options = ["--tokens=1,2", "--context=64", "--device=cpu", "--iterations=2", "--no-peak"]
    # This shard has the last operation of one of the passes.
    shard = run_cli("model", config(TINY), *options, "--shard=2/2", "--no-save").stdout
    assert shard.count("a shard has only some") == 2 and "tokens/s" not in shard

    path = tmp_path / "model.json"
    run_cli("model", config(TINY), *options, "--json", path)
    saved = json.loads(path.read_text())
    saved["results"] = saved["results"][:-3]
    path.write_text(json.dumps(saved))
    stopped = run_cli("report", path).stdout
    assert "Total for decode of 1 token" in stopped
    assert "No total for prefill of 2 tokens: the run stopped" in stopped
