"""The native module has what its stub says, and nothing else."""

import ast

from support import ROOT

from jmbench.backends import runtime
from jmbench.dtypes import ELEMENT_BYTES, WEIGHTS
from jmbench.problem import EPILOGUES


def declared(body):
    names = set()
    for node in body:
        if isinstance(node, ast.ClassDef | ast.FunctionDef):
            names.add(node.name)
        elif isinstance(node, ast.AnnAssign):
            names.add(node.target.id)
        elif isinstance(node, ast.Assign):
            names.add(node.targets[0].id)
    return public(names)


def public(names):
    return {name for name in names if not name.startswith("_")}


def test_the_stub_matches_the_module():
    stub, native = ast.parse((ROOT / "jmbench/_native.pyi").read_text()), runtime.native()
    assert declared(stub.body) == public(dir(native))
    for node in stub.body:
        if isinstance(node, ast.ClassDef):
            real = getattr(native, node.name)
            assert declared(node.body) == public(getattr(real, "__members__", dir(real))), node.name


def test_the_kernels_know_every_type_format_and_activation():
    native = runtime.native()
    assert set(native.Type.__members__) == set(ELEMENT_BYTES)
    assert set(native.Weights.__members__) == {"plain", *WEIGHTS}
    assert set(native.Epilogue.__members__) == set(EPILOGUES)
