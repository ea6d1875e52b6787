"""A column that says what is computed is honoured, or its cases are skipped."""

import dataclasses
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import ragged_problems

import jmbench
from jmbench.errors import InputError
from jmbench.problem import Problem, RefusedProblem
from jmbench.record import Environment, Record, Run, Status
from jmbench.reports.frame import to_csv

pytestmark = pytest.mark.filterwarnings("ignore:C is column-major")
CUTLASS = "OperationKind,gemm_kind,m,n,k,A,B,C,D,alpha,beta,batch_count,accum\n"


def attention(batch, heads, **fields):
    return Problem(8, 2, 4, batch, op="attention", heads=heads, **fields)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("B,M,N,K\n3,8,2,4", Problem(8, 2, 4, 3)),
        ("m n k Batch-Size\n8 2 4 3", Problem(8, 2, 4, 3)),
        ("m,n,k,DType,OutDType\n8,2,4,torch.half,F16", Problem(8, 2, 4, 1, "fp16", "fp16")),
        (
            "m,n,k,weights,activation\n8,2,32,Q4_0,swish",
            Problem(8, 2, 32, weights="q4_0", epilogue="silu"),
        ),
        (
            "m,n,k,transpose_a,transpose_b\n8,2,4,False,True",
            Problem(8, 2, 4, layout="nt", epilogue="none"),
        ),
        (
            "order,transa,transb,m,n,k,lda\nRowMajor,T,N,8,2,4,8",
            Problem(8, 2, 4, layout="tn", epilogue="none"),
        ),
        (
            "[0]:transA,transB,batch_count,m,n,k,stride_a,a_type,d_type,activation_type,bias_vector\n"
            "    T,N,3,8,2,4,0,f16_r,f16_r,relu,1",
            Problem(2, 8, 4, 3, "fp16", "fp16", "nt", "relu", bias=True, broadcast="b"),
        ),
        (
            "transa,transb,m,n,k,a_type,compute_type\nN,N,8,2,4,f32_r,xf32_r",
            Problem(2, 8, 4, dtype="tf32", epilogue="none"),
        ),
        (
            CUTLASS + "gemm,universal,8,2,4,f16:column,f16:row,void:row,f32:row,1,0,3,f32",
            Problem(8, 2, 4, 3, "fp16", layout="tn", epilogue="none"),
        ),
        (
            CUTLASS + "gemm,gemm,8,2,4,fe4m3:row,fe5m2:column,bf16:column,bf16:column,1,0,1,f32",
            Problem(2, 8, 4, 1, "e5m2", "bf16", "nt", "none", weights="e4m3"),
        ),
        ("m,n,k,d_type\n8,2,4,f32_r", Problem(8, 2, 4, dtype="fp32")),
        ("op,B,H,m,n,k,mask\nattention,3,2,8,2,4,causal", attention(6, 2, causal=True)),
        ("op,heads,kv_heads,m,n,k,window\nattention,2,2,8,2,4,-1", attention(2, 2)),
    ],
)
@pytest.mark.filterwarnings("error:.*ignoring")
def test_a_column_is_read_under_any_tools_name(read, text, expected):
    assert read(text) == [expected]
    assert read(text.upper(), ("\r\n", "utf-8-sig")) == [expected]


@settings(max_examples=40)
@given(st.tuples(*[st.integers(2, 5)] * 3), st.sampled_from(["NN", "NT", "TN", "TT"]))
def test_a_blas_row_gives_the_same_bytes_from_the_same_bytes(read, sizes, transposes):
    def matrix(flat, rows, columns, is_row_major):
        return flat.reshape((rows, columns), order="C" if is_row_major else "F")

    (m, n, k), (trans_a, trans_b) = sizes, transposes
    a, b, bias = np.arange(m * k), np.arange(k * n) ** 2, np.arange(m) * 1000
    theirs = matrix(a, m, k, trans_a == "T") @ matrix(b, k, n, trans_b == "T") + bias[:, None]
    lda, ldb = (k if trans_a == "T" else m), (n if trans_b == "T" else k)
    with pytest.warns(UserWarning, match="m and n swapped"):
        (p,) = read(
            f"transA,transB,m,n,k,lda,ldb,ldc\n{trans_a},{trans_b},{m},{n},{k},{lda},{ldb},{m}"
        )
    ours = matrix(b, p.m, p.k, p.layout[0] == "n") @ matrix(a, p.k, p.n, p.layout[1] == "n") + bias
    assert ours.tobytes("C") == theirs.tobytes("F")


@pytest.mark.parametrize(
    ("columns", "cells", "harmless", "reason"),
    [
        ("alpha", "1.0000001", "1.0", "alpha is '1.0000001'"),
        ("beta", "1", "0", "adding to C"),
        ("lda", "6", "4", "lda is 6"),
        ("batch,stride_c", "2,0", "2,16", "stride_c is 0"),
        ("grouped_gemm", "1", "0", "grouped GEMM"),
        ("scaleA", "2", "", "scale_a"),
        ("a_type,b_type", "f16,s4", "f16,half", "A is f16 and B is s4"),
        ("dtype,accum", "f16,f16", "f16,f32", "accumulates those types in fp16"),
        ("A", "f16:nk32", "f16:row", "the layout 'nk32'"),
        ("heads", "2", "1", "heads are for --op attention"),
        ("causal", "true", "false", "is for --op attention"),
        ("op,heads,kv_heads", "attention,4,3", "attention,4,2", "kv-heads"),
        ("sliding_window", "128", "0", "is for --op attention"),
        ("op,mask", "attention,alibi", "attention,none", "the mask 'alibi'"),
    ],
)
def test_a_column_that_we_cannot_honour_skips_only_its_case(read, columns, cells, harmless, reason):
    refused, kept = read(f"m,n,k,{columns}\n8,2,4,{cells}\n8,2,4,{harmless}")
    assert isinstance(refused, RefusedProblem) and reason in refused.reason
    assert refused.problem.shape.endswith("8x2x4") and isinstance(kept, Problem)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("m,n,k,batch,B\n8,2,4,1,1", "there are two columns batch"),
        ("m,n,k,layout,transa\n8,2,4,nt,T", "both a layout and transposes"),
        ("m,n,k,transa,transb\n8,2,4,Y,N", "write N or T, or true or false"),
        ("op,m,n,k,batch,heads\nattention,8,2,4,1,8", "name the column B"),
    ],
)
def test_an_ambiguous_table_is_refused(read, text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read(text)


def test_a_batch_beside_heads_is_read_as_in_a_result_and_says_so(read):
    with pytest.warns(UserWarning, match="batch counts the heads too"):
        assert read("op,batch,heads,m,n,k\nattention,4,2,8,2,4") == [attention(4, 2)]


@pytest.mark.filterwarnings("error")
@settings(max_examples=20)
@given(ragged_problems() | st.builds(attention, st.just(6), st.just(3), causal=st.booleans()))
def test_our_own_csv_reads_back_once_for_each_problem(read, problem):
    problem = dataclasses.replace(problem, name="=1+1")
    fields = dataclasses.asdict(problem)
    records = [Record(case_id=k, kernel=k, status=Status.PASSED, **fields) for k in "ab"]
    records += [Record(case_id="c", status=Status.SKIPPED, reason="it has a window", **fields)]
    again, refused = read(to_csv([Run(Environment(), records)]))
    assert (again, refused.reason) == (problem, "it has a window")


def test_a_frame_gives_problems_and_its_run_can_be_resumed(tmp_path):
    columns = {"name": ["#1", "b,c"], "M": [8, 1], "N": 2, "K": 4, "batch": [None, 3]}
    frame = pd.DataFrame(columns | {"dtype": [np.float16, None]}).set_index("name")
    ran = jmbench.run(problems=frame, device="cpu", check_only=True, json=tmp_path / "a.json")
    assert ran[["name", "m", "batch", "dtype", "status"]].values.tolist() == [
        ["#1", 8, 1, "fp16", "passed"],
        ["b,c", 1, 3, "bf16", "passed"],
    ]
    assert jmbench.run(resume=tmp_path / "a.json").case_id.equals(ran.case_id)
    assert jmbench.run(problems=[ran], device="cpu", list=True).case_id.equals(ran.case_id)
    with pytest.raises(InputError, match="needs the columns m, n and k"):
        jmbench.run(problems=frame[["M"]])


def test_a_size_beyond_any_kernel_is_reported_under_its_own_shape(tmp_path):
    frame = pd.DataFrame({"m": [8, 2**40], "n": 2, "k": 4})
    jmbench.run(problems=frame, device="cpu", list=True, json=tmp_path / "a.json")
    _, huge = jmbench.load(tmp_path / "a.json").itertuples()
    assert (huge.m, huge.reason) == (2**40, f"m is {2**40}; it must be from 1 to {2**31 - 1}")
