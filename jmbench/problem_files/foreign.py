"""Files that people take for problem files, and what to give in their place."""

import re

HEAD_BYTES = 1 << 16
AS_CSV = "write its shapes to a CSV file with the columns m, n and k"
HINTS = {
    rb"(?m)^(onednn|dnnl|mkldnn)_verbose,": (
        "an ONEDNN_VERBOSE log; make a benchdnn file of it with oneDNN's "
        "scripts/verbose_converter, and give that"
    ),
    rb"(?m)^MKL_VERBOSE ": f"an MKL_VERBOSE log; {AS_CSV}",
    rb"(?m)^(\./)?(hipblaslt|rocblas)-bench -(?![\s\S]*,m,n,k,)": (
        "a list of BLAS benchmark commands; give the CSV table that they print"
    ),
    rb'^\s*\{\s*"schema"': "a result file; give the output of `jmbench export --format csv`",
    rb'^\s*\{[\s\S]*"(model_type|architectures)"': "a model's configuration; use `jmbench model`",
    rb'^\s*(\{\s*"|\[\s*[\[{])': f"JSON; {AS_CSV}",
    rb'(?s)^.{4}\x00{4}\{"': "a safetensors model; give its config.json to `jmbench model`",
    rb"^(PK\x03\x04|\xd0\xcf\x11\xe0)": "a workbook or another archive; save the table as CSV",
    rb"^PAR1": "a Parquet file; save it as CSV, or pass its DataFrame to jmbench.run",
    rb"^(\x1f\x8b|\xfd7zXZ|\x28\xb5\x2f\xfd)": "compressed; unpack it first",
    rb"^version https://git-lfs": "a Git LFS pointer; fetch the file with `git lfs pull`",
    rb'(?m)^#include [<"]': "C++; a kernel is given with --kernel-file",
}


def what_it_is(data: bytes) -> str | None:
    head = data[:HEAD_BYTES]
    return next((hint for pattern, hint in HINTS.items() if re.search(pattern, head)), None)
