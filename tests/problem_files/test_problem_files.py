"""Problem files mean what they mean to their own tools, and what we lack is refused by name."""

import csv
import io
import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import ragged_problems, run_cli

from jmbench.dtypes import DTYPES
from jmbench.errors import InputError, UnavailableError
from jmbench.problem import Problem, RefusedProblem
from jmbench.problem_files import SUITES, source
from jmbench.runner import parsing
from jmbench.runner.options import Options
from jmbench.runner.planning.problems import list_problems, list_runnable_problems

PROBLEMS = st.lists(st.sampled_from(DTYPES).flatmap(ragged_problems), min_size=1, max_size=4)
SAVED_AS = st.tuples(
    st.sampled_from(["\n", "\r\n", "\r"]), st.sampled_from(["utf-8-sig", "utf-16"])
)
TLA = "PvcGemmBF16BF16FP32_RCR_5"


def plain(m, n, k, **fields):
    return Problem(m, n, k, **{"dtype": "fp32", "epilogue": "none", **fields})


def as_benchdnn(p):
    types = {"fp32": "f32", "tf32": "f32", "fp16": "f16", "int8": "s8", "int32": "s32"}
    dt = ":".join(types.get(each, each) for each in (p.dtype, p.dtype, p.out_dtype))
    stag, wtag = ({"n": "abc", "t": "acb"}[letter] for letter in p.layout)
    post_op = {"gelu": "gelu_tanh", "silu": "swish:1", "none": ""}.get(p.epilogue, p.epilogue)
    return (
        f"--reset --dt={dt} --stag={stag} --wtag={wtag} --attr-post-ops={post_op} # a comment\n"
        f"{'--bia-dt=f32 --bia_mask=4' * p.bias} {'--attr-fpmath=tf32' * (p.dtype == 'tf32')} \\\n"
        f"{p.a_batch}x{p.m}x{p.k}:{p.b_batch}x{p.k}x{p.n}\n"
    )


@settings(max_examples=60)
@given(PROBLEMS, SAVED_AS)
def test_any_problem_survives_benchdnn_form(read, problems, saved_as):
    assert read("".join(map(as_benchdnn, problems)), saved_as) == problems


@settings(max_examples=60)
@given(
    PROBLEMS,
    st.permutations([*"mnk", "batch", "bias", *Problem.CHOICES]),
    st.sampled_from(",;\t|"),
    st.sampled_from([str, str.upper]),
    st.sampled_from(["", "sep=;\n", "Shapes, by m and n\n\n"]),
    SAVED_AS,
)
def test_any_problem_survives_csv_form(read, problems, columns, delimiter, case, title, saved_as):
    text = io.StringIO()
    rows = [columns, [], *([getattr(each, name) for name in columns] for each in problems)]
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows(rows)
    assert read(title + case(text.getvalue()), saved_as) == problems


@settings(max_examples=30)
@given(ragged_problems(), st.permutations(range(4)), SAVED_AS)
def test_any_shape_and_layout_survives_sycl_tla_form(read, p, order, saved_as):
    flags = [f"--m={p.m}", f"--n={p.n}", f"--k={p.k}", f"--l={p.batch}"]
    layouts = p.layout.replace("n", "R").replace("t", "C")
    kernel = f"BmgGemmBF16BF16{p.out_dtype.upper()}_SplitK_{layouts}R_TileShape_8_64_32"
    fields = {"batch": p.batch, "out_dtype": p.out_dtype, "layout": p.layout, "name": kernel}
    line = " ".join([kernel, *(flags[i] for i in order), "#best\n"])
    assert read(line, saved_as) == [plain(p.m, p.n, p.k, dtype="bf16", **fields)]


PIECES = (
    *("m", "n", "k", ",", ";", '"', "\n", "\n", " ", " ", "#", "\\", "0", "8", "9" * 30, "x", ":"),
    *("m,n,k\n", "8x4:4x2", "--dt=", "--stag=", "--bia-dt=f32 ", "--bia_mask=", "--reset", "\0"),
    *("--attr-post-ops=", "relu:", "nan", "1e9", f"{TLA} ", "--m=", "--alpha=", "\u00b2", "-"),
    *(
        "--sdpa ",
        "--match=",
        "(",
        "[",
        "*",
        "--strides=",
        "--grouped=1 ",
        "0x4:4x0:0x4",
        "T",
        "row",
    ),
)


@pytest.mark.filterwarnings("ignore")
@settings(max_examples=300)
@given(
    st.sampled_from(["", "m,n,k\n", "m,n,k,transa,H,A\n8,8,8,", "8x4:4x2 ", f"{TLA} --l=1 "]),
    st.lists(st.sampled_from(PIECES)),
)
def test_any_text_is_read_or_refused_in_one_line_that_names_the_file(read, start, pieces):
    try:
        assert read(start + "".join(pieces))
    except InputError as error:
        assert "My, Shapes" in str(error) and "\n" not in str(error)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            '8x4:4x2_n"a:b*3" 8x4:4x2:8x2nplain',
            [plain(8, 2, 4, name=n) for n in ("a:b*3", "plain")],
        ),
        ("2x3x8x4:2x3x4x2", [plain(8, 2, 4, batch=6)]),
        ("2x3x8x4:1x1x4x2", [plain(8, 2, 4, batch=6, broadcast="b")]),
        ("--wtag=ba 8x4:4x2 --reset 8x4:4x2", [plain(8, 2, 4, layout=x) for x in ("nt", "nn")]),
        ("--stag=any,\\\n  bax 8x4:4x2", [plain(8, 2, 4, layout=x) for x in ("nn", "tn")]),
        (
            "--dt=bf16 --bia_dt=bf16 8x4:4x2",
            [plain(8, 2, 4, dtype="bf16", out_dtype="bf16", bias=True)],
        ),
        ("--bia-dt=f32 --bia_mask=0 8x4:4x1", [plain(8, 1, 4, bias=True)]),
        ("--matmul --mode=P -v1 --check-ref-impl=true --attr-scales= 8x4:4x2", [plain(8, 2, 4)]),
        (
            f"{TLA} --bm_name=q --alpha=1 --beta=0",
            [plain(5120, 4096, 4096, dtype="bf16", layout="nt", name="q")],
        ),
        ("--strides=4x1:1x4:2x1 8x4:4x2", [plain(8, 2, 4, layout="nt")]),
        (
            "--strides=32x1x8:99x2x1: 3x8x4:1x4x2",
            [plain(8, 2, 4, batch=3, layout="tn", broadcast="b")],
        ),
        (
            '--match=.*Keep+ 8x4:4x2n"Keep+" 8x4:4x2n"keep+" 8x4:4x2n"Keep" --reset 1x1:1x1',
            [plain(8, 2, 4, name="Keep+"), plain(1, 1, 1)],
        ),
        (r"--match=wtag=\(ba\|x\) --wtag=ab,ba 8x4:4x2", [plain(8, 2, 4, layout="nt")]),
        (
            f"{TLA}_silu --bm_name=q --m=8 --n=2 --k=4",
            [Problem(8, 2, 4, layout="nt", epilogue="silu", name="q")],
        ),
        ("K,M,N,Name\n4,8,2,--m=1\n#1,1,1\nk,m,n,name\n", [Problem(8, 2, 4, name="--m=1")]),
        ('m,n,k,dtype\n"32,000",1.024,16.0,BFloat16', [Problem(32000, 1024, 16)]),
        ("m,n,k,name\n1,2,3,e\u0301", [Problem(1, 2, 3, name="\u00e9")]),
        ("# m n k\n1.024000e+03  2 3", [Problem(1024, 2, 3)]),
    ],
)
def test_what_a_file_means(read, text, expected):
    assert read(text) == expected


@pytest.mark.parametrize(
    ("text", "reason", "cure"),
    [
        ("--dt=u8:s8:f32 8x4:4x2", "A is u8 and B is s8", {"dtype": "bf16"}),
        ("--dt=f64 8x4:4x2", "'f64' is not a valid dtype", {"dtype": "fp32"}),
        ("--dt=s8 8x4:4x2", "'int8' is not a valid out-dtype", {"out_dtype": "int32"}),
        ("--dt=f32:f32:bf16 8x4:4x2", "out-dtype for fp32", {"dtype": "bf16"}),
        ("--attr-fpmath=bf16 8x4:4x2", "--attr-fpmath=bf16", {"dtype": "bf16"}),
        ("--attr-post-ops=sum 8x4:4x2", "sum", {"epilogue": "none"}),
        ("--attr-post-ops=relu:0.1 8x4:4x2", "relu:0.1", {"epilogue": "relu"}),
        ("--attr-post-ops=relu+relu 8x4:4x2", "relu+relu", {"epilogue": "relu"}),
        ("--bia-dt=f32 2x8x4:2x4x2", "--bia_mask=2", {"bias": True}),
        ("--wtag=BA16a64b 8x4:4x2", "--wtag", {"layout": "nt"}),
        ("2x1x8x4:1x3x4x2", "2x1 and 1x3", {"broadcast": "none"}),
        ("--dtag=ba 8x4:4x2", "--dtag=ba", None),
        ("--attr-scales=src:common:2 8x4:4x2", "--attr-scales", None),
        ("--strides=8x1:: 8x4:4x2", "--strides", {"layout": "nn"}),
        ("--strides=::1x8 8x4:4x2", "not row-major", None),
        ("PvcGemmFP16U4FP16F16FP16S4_RCR_1 --m=8", "FP16U4", {"dtype": "fp16"}),
        (f"{TLA}_mul --m=8", "mul", {"epilogue": "none"}),
        ("PvcGemmBF16BF16FP32_RRC_1 --m=8", "column-major", None),
        (f"{TLA} --m=8 --beta=1", "--beta=1", None),
        (f"{TLA} --k=8 --mm=8", "--mm=8", None),
        ("PvcConvBF16BF16FP32_RCR_h64 --bm_name=a", "does not name a GEMM", None),
        ("m,n,k,epilogue\n8,2,4,tanh", "'tanh'", {"epilogue": "none"}),
    ],
)
def test_what_we_lack_is_refused_unless_an_option_replaces_it(read, text, reason, cure):
    (refused,) = read(text)
    assert isinstance(refused, RefusedProblem) and reason in refused.reason
    (overridden,) = read(text, **cure or {"dtype": "bf16", "layout": "nn", "epilogue": "none"})
    assert isinstance(overridden, Problem if cure else RefusedProblem)


@pytest.mark.parametrize(
    ("case", "shape", "reason"),
    [
        ("--grouped=0:2:3+4 8x4:2x4x6", "8x6x4", "not 2 that add up to 8"),
        ("--grouped=1:2:1+3 8x4:4x6", "8x6x4", "is not rows of A"),
        ("1x1:1x3000000000", "1x3000000000x1", "n is 3000000000"),
        ("99999x99999x8x4:1x1x4x2", "9999800001*8x2x4", "batch is 9999800001"),
        ("0x4:4x2", "0x2x4", "m is 0"),
    ],
)
def test_one_case_that_we_lack_keeps_its_shape_and_spares_the_rest(read, case, shape, reason):
    refused, kept = read(f"{case} --reset 8x4:4x2")
    assert (refused.problem.shape, kept) == (shape, plain(8, 2, 4))
    assert reason in refused.reason


def test_the_problems_of_another_driver_are_left_out_with_a_warning(read):
    with pytest.warns(UserWarning, match="ignoring benchdnn's --conv problems"):
        assert read("--conv --dt=f16 mb1ic8\n--matmul 8x4:4x2") == [plain(8, 2, 4)]


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        (
            "loading\nonednn_verbose,v1,primitive,exec,cpu,matmul,,,,,8x4:4x2,0.1",
            "verbose_converter",
        ),
        ("MKL_VERBOSE SGEMM(N,N,8,2,4)", "an MKL_VERBOSE log"),
        ("hipblaslt-bench --api_method c -m 8 -n 2 -k 4", "the CSV table that they print"),
        ('{"schema": 1, "results": []}', "export --format csv"),
        ('{\n  "hidden_size": 8,\n  "model_type": "llama"\n}', "a model's configuration"),
        ('[{"m": 8, "n": 2, "k": 4}]', "is JSON"),
        ('\x10\0\0\0\0\0\0\0{"__metadata__"', "safetensors"),
        ("PK\3\4", "save the table as CSV"),
        ("#include <sycl/sycl.hpp>", "--kernel-file"),
    ],
)
def test_a_kind_of_file_that_we_know_and_do_not_read_gets_a_hint(read, text, hint):
    with pytest.raises(InputError, match=hint):
        read(text)


def test_options_override_the_file_and_drop_no_case(read):
    text = "--dt=bf16 --attr-post-ops=relu,gelu_erf 8x4:4x2"
    kept, refused = read(text, dtype="int8")
    assert kept == Problem(8, 2, 4, dtype="int8", epilogue="relu")
    assert "epilogue for int8" in refused.reason
    assert [p.out_dtype for p in read(text, dtype="bf16,fp16")] == ["bf16", "fp32"] * 2
    assert read("m,n,k\n8,2,4", dtype="int8", batch=3) == [Problem(8, 2, 4, 3, "int8")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("8x4:4x2\n\n8x4:5x2", "line 3: 8x4 and 5x2 differ in K"),
        ("8x4:4x2\n8x4:4x2:8x3", "line 2: 8x4 times 4x2 is 8x2"),
        ("2x8x4:3x4x2", "line 1: the batches"),
        ("9999999999x9999999999x8x4:1x1x4x2", "line 1: the batch is"),
        ("--match=[ 8x4:4x2", "line 1: --match='[' is no regular expression"),
        ("8x4:4x2\nmb1ic8", "line 2: 'mb1ic8' is not a problem"),
        ("--matmull 8x4:4x2", "line 1: '--matmull' is not an option"),
        ("--dt=f32:f32 8x4:4x2", "line 1: --dt takes one type"),
        ("\n--batch=missing", "line 2: there is no file 'missing'"),
        ("--batch='My,", "line 1: there is no file"),
        (f"{TLA} --m=8\n{TLA} --m=eight", "line 2: --m is 'eight'"),
        (f"{TLA} --m=8 --m=9", "line 1: --m is given twice"),
        ("title\nm,n,k\n1,2,3\n1,2", "line 4: k is ''"),
        ("m,n,k\n1,024,2,3", "line 2: it has more cells"),
        ("m;n;k\n4.000;2;3", "line 2: m is 4.000, which may be 4 or 4000"),
        ("m,n,k\n#REF!,2,3", "line 2: m is '#REF!'"),
        ("m,n,k,M\n1,2,3,4", "line 1: there are two columns m"),
        ("m,n,k,bias\n1,2,3,maybe", "line 2: bias is 'maybe'"),
        ('m,n,k,name\n1,2,3,"open\n4,5,6,b', "line 2: a quotation mark is never closed"),
        ("m,n,k\n", "holds no problems"),
        ("m,n\n1,2", "no header with m, n and k"),
    ],
)
def test_a_malformed_file_is_refused_with_its_name_and_line(read, text, message):
    with pytest.raises(InputError, match=f"My, Shapes.*{re.escape(message)}"):
        read(text)


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("m,n,k,dtpye\n1000,2,3,fp16", "ignoring the columns 'dtpye'"),
        ("name,m,n,k\n,1000,2,3\nTotal,1000,2,3", "line 3: ignoring a row of totals"),
        ("m,n,k\n1.0E+03,2,3", "may be rounded"),
    ],
)
def test_nothing_in_a_table_is_passed_over_in_silence(read, text, warning):
    with pytest.warns(UserWarning, match=warning):
        assert read(text) == [Problem(1000, 2, 3)]


def listed_from(folder, **files):
    for name, text in files.items():
        (folder / name).write_text(text)
    return list_problems(Options.from_keywords({"problems": folder / next(iter(files))}))


def test_an_include_is_found_beside_its_file_and_shares_its_options(tmp_path):
    top = "--wtag=ba --batch=Shapes --batch=Shapes 1x1:1x1"
    found = listed_from(tmp_path, top=top, Shapes="8x4:4x2 --stag=ba")
    assert [(p.m, p.layout) for p in found] == [(8, "nt"), (8, "tt"), (1, "tt")]


def test_include_loops_and_oversized_files_are_refused(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="b, line 2: the includes form a loop: a -> b -> a"):
        listed_from(tmp_path, a="--batch=b", b="\n--batch=./a")
    with pytest.raises(InputError, match="includes may be"):
        listed_from(tmp_path, c="--batch=d " * 9, d=" " * 2**20)
    with pytest.raises(InputError, match="over 8 MiB"):
        listed_from(tmp_path, e=" " * (source.MAX_BYTES + 1))
    monkeypatch.setattr(parsing, "MAX_CASES", 100)
    with pytest.raises(InputError, match="at most 100"):
        listed_from(tmp_path, f=" ".join(f"--o{i}=,,,," for i in range(50)) + " 8x4:4x2")


def test_a_file_of_refused_cases_leaves_nothing_to_tune(tmp_path):
    (tmp_path / "f").write_text("--dtag=ba 8x4:4x2")
    with pytest.raises(UnavailableError, match="--dtag=ba"):
        list_runnable_problems(Options.from_keywords({"problems": tmp_path / "f"}))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("suite", SUITES)
def test_every_case_of_a_suite_is_one_that_we_have(suite):
    problems = list_problems(Options.from_keywords({"suite": suite.upper()}))
    assert all(isinstance(each, Problem) for each in problems)
    assert len(set(problems)) == len(problems) >= 5


def test_names_and_refusals_reach_the_results(tmp_path):
    (tmp_path / "A,b").write_text('8x4:4x2n"first" --attr-post-ops=sum 8x4:4x2n"second"')
    done = run_cli("--problems", tmp_path / "A,b", "--device=cpu", "--check-only", "--json=-")
    outcomes = {(row["name"], row["status"]) for row in json.loads(done.stdout)["results"]}
    assert (done.returncode, outcomes) == (0, {("first", "passed"), ("second", "skipped")})
