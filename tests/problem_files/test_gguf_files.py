import gguf
import pytest
from gguf import GGMLQuantizationType as Ggml
from gguf_models import write_model
from hypothesis import given, settings
from hypothesis import strategies as st

from jmbench.dtypes import WEIGHT_BLOCKS
from jmbench.errors import InputError
from jmbench.problem import RefusedProblem
from jmbench.runner.options import Options
from jmbench.runner.planning.problems import list_problems


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return write_model(tmp_path_factory.mktemp("gguf") / "model.gguf")


def listed(path, **options):
    return list_problems(Options.from_keywords({"problems": path, **options}))


@pytest.mark.parametrize("endianess", gguf.GGUFEndian)
def test_each_distinct_shape_and_format_by_each_token_count(tmp_path, endianess):
    *problems, _, refused = listed(write_model(tmp_path / "no-suffix", endianess), tokens="1,8")
    assert [(p.name, p.shape, p.b_format) for p in problems] == [
        (name, f"{m}x{shape}", b_format)
        for name, shape, b_format in [
            ("blk.0.attn_q.weight", "8x256", "q4_k"),
            ("blk.0.ffn_down.weight", "8x256", "q6_k"),
            ("blk.0.ffn_up_exps.weight", "6x64", "mxfp4"),
            ("output.weight", "5x16", "fp16"),
        ]
        for m in (1, 8)
    ]
    assert {(p.layout, p.epilogue) for p in problems} == {("nt", "none")}
    assert refused.reason == "no kernel decodes iq4_xs"


def test_weights_on_the_command_line_replace_the_models(model):
    *problems, too_short, was_iq4 = listed(model, tokens=3, weights="q8_0")
    assert {problem.weights for problem in [*problems, was_iq4]} == {"q8_0"}
    assert isinstance(too_short, RefusedProblem)
    assert "blocks of 32" in too_short.reason


@pytest.mark.parametrize("small_first_shard", [False, True])
def test_a_split_model_is_read_whole_from_any_of_its_files(model, tmp_path, small_first_shard):
    write_model(tmp_path / "m.gguf", split_max_tensors=3, small_first_shard=small_first_shard)
    first, *_, last = parts = sorted(tmp_path.iterdir())
    assert [listed(part) for part in parts] == [listed(model)] * len(parts)
    with pytest.raises(InputError, match=f"one of {len(parts)} files, which need names like"):
        listed(last.rename(tmp_path / "renamed.gguf"))
    with pytest.raises(InputError, match=f"cannot read .*{last.name}"):
        listed(first)


@pytest.mark.parametrize(
    ("more", "causal", "multiplied"),
    [
        ([], True, ["token_embd.weight"]),
        (["output.weight"], True, ["output.weight"]),
        ([], False, []),
    ],
)
def test_only_matrices_that_are_multiplied_become_problems(tmp_path, more, causal, multiplied):
    weights = ["blk.0.ssm_out.weight", "blk.0.shortconv.in_proj.weight"]
    others = """token_embd.weight blk.0.ffn_up_exps.bias blk.0.ssm_conv1d.weight blk.0.ssm_a
        position_embd.weight token_types.weight blk.0.attn_q_norm.weight enc.blk.0.attn_rel_b.weight
        blk.0.shortconv.conv.weight"""
    names = [*weights, *others.split(), *more]
    tensors = {name: (Ggml.F32, 2 + number, 4) for number, name in enumerate(names)}
    path = write_model(tmp_path / "m.gguf", tensors=tensors, causal=causal)
    assert [problem.name for problem in listed(path, tokens=1)] == weights + multiplied


def test_block_sizes_are_ggmls():
    for name in WEIGHT_BLOCKS.keys() - {"mxfp8"}:
        assert WEIGHT_BLOCKS[name] == gguf.GGML_QUANT_SIZES[Ggml[name.upper()]]


def test_tokens_need_a_model():
    with pytest.raises(InputError, match="--tokens is for a GGUF file"):
        list_problems(Options.from_keywords({"size": 64, "tokens": 1}))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: b"", "not a GGUF file"),
        (lambda data: b"version https://git-lfs.github.com/spec/v1\n", "not a GGUF file"),
        (lambda data: data[:4] + b"\x09" + data[5:], "version 9"),
        (lambda data: data[:100], "cut short"),
        (lambda data: data[:-200], "cut short"),
        (lambda data: data[:16] + b"\xff" * 8 + data[24:], "cut short"),
    ],
)
def test_damage_is_named(model, tmp_path, damage, message):
    (path := tmp_path / "bad.gguf").write_bytes(damage(model.read_bytes()))
    with pytest.raises(InputError, match=f"bad.gguf .*{message}"):
        listed(path)


@settings(max_examples=200)
@given(at=st.integers(0, 700), junk=st.binary(min_size=1, max_size=8))
def test_any_damage_gives_problems_or_one_line(model, at, junk):
    data, path = model.read_bytes(), model.with_name("damaged.gguf")
    path.write_bytes(data[:at] + junk + data[at + len(junk) :])
    try:
        assert listed(path)
    except InputError as error:
        assert str(error).startswith(str(path))
        assert "\n" not in str(error)
