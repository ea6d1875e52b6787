"""What one row of a table asks for."""

import contextlib
import re
import warnings
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from jmbench.dtypes import our_type
from jmbench.errors import InputError
from jmbench.problem import OPS, Problem, rules_of
from jmbench.problem_files.request import Request, Unsupported, input_types
from jmbench.problem_files.source import case_name, extent, quoted
from jmbench.problem_files.table_columns import LACKING, NOTHING

TRUTHS = {
    **dict.fromkeys(("true", "yes", "y", "1", "1.0"), True),
    **dict.fromkeys(("false", "no", "n", "0", "0.0", "none"), False),
}
ACTIVATIONS = {"gelu_tanh": "gelu", "swish": "silu", "identity": "none"}
# 1,024 or 1.024 or 1 024, perhaps with a fraction of zeros behind the other mark.
GROUPED = re.compile(r"([1-9][0-9]{0,2}([.,'_\s\u2019])[0-9]{3}(?:\2[0-9]{3})*)((?!\2)[.,]0+)?")
IS_ROW_MAJOR = {"row": True, "t": True, "col": False, "column": False, "n": False}
BLAS_TRANSPOSES = {"n": False, "t": True, "c": True}
# A table with one of these is a BLAS tool's or CUTLASS's, and those have no activation by default.
OF_BLAS = {"trans_a", "trans_b", "a"}
OUTCOME = ("case_id", "status", "kernel", "reason")  # what is read of a result, besides its problem


@dataclass(frozen=True)
class Row:
    cells: dict[str, str]  # by column
    delimiter: str

    def text(self, *columns: str) -> str:
        """Of the first of these that is not empty."""
        return next(filter(None, (self.cells.get(name, "").lower() for name in columns)), "")

    def size(self, column: str, least: int = 1) -> int:
        what = column.removesuffix("_count")
        return extent(what, _plain_number(what, self.cells.get(column, ""), self.delimiter), least)

    def size_or(self, column: str, usual: int, least: int = 1) -> int:
        return self.size(column, least) if self.text(column) else usual

    def tensor(self, name: str) -> tuple[str, str]:
        """Its type and its order, either of which may be empty."""
        dtype, _, order = self.text(name).partition(":")
        return self.text(f"{name}_type") or dtype, self.text(f"{name}_layout") or order


def request(row: Row) -> Request:
    name = row.cells.get("name", "")
    is_a_result = "case_id" in row.cells
    if is_a_result:
        name = re.sub(r"^'(?=[=+\-@])", "", name)  # which kept a spreadsheet from running it
    fields: dict[str, Any] = {"name": case_name(name), **{x: row.size(x) for x in "mnk"}}
    fields |= _batch_and_heads(row, is_a_result) | _types(row) | _choices(row) | _variants(row)
    refusals = [*_store(row, fields), *_lacking(row)]
    if is_a_result and row.text("status") == "skipped" and not row.text("kernel"):
        # A result has no column for what was lacking, so without this it would seem complete.
        refusals.append(row.cells.get("reason") or "it was skipped in the run that it comes from")
    return Request(fields, refusals)


def _batch_and_heads(row: Row, is_a_result: bool) -> dict[str, int]:
    heads = row.size_or("heads", 1)
    fields = {"heads": heads} if heads > 1 else {}
    if not row.text("batch"):
        has_batch = heads > 1 or row.text("batch_count")
        return fields | ({"batch": heads * row.size_or("batch_count", 1)} if has_batch else {})
    batch = row.size("batch")
    if heads > 1 and not is_a_result:
        advice = "batch counts the heads too, as in a result; for sequences, name the column B"
        if batch % heads:
            raise InputError(f"batch is {batch} and heads is {heads}, but {advice}")
        warnings.warn(advice, stacklevel=1)
    return fields | {"batch": batch}


def _types(row: Row) -> dict[str, str | Unsupported]:
    a, b, c, d = (row.tensor(name)[0] for name in "abcd")
    fields: dict[str, str | Unsupported] = {}
    if a := a or row.text("dtype") or b or d or c:
        fields |= input_types(a, b or row.text("dtype") or a)
    if output := row.text("out_dtype") or d or c:
        fields["out_dtype"] = our_type(output)
    if weights := row.text("weights"):
        fields["weights"] = our_type(weights)
    compute = our_type(row.text("compute_type"))
    if compute == "tf32" and fields.get("dtype") in ("fp32", "tf32"):
        fields["dtype"] = compute
    elif compute not in ("", "int32" if fields.get("dtype") == "int8" else "fp32"):
        fields["dtype"] = Unsupported(f"no kernel accumulates those types in {compute}")
    return fields


def _choices(row: Row) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name in ("op", "layout", "broadcast"):
        if text := row.text(name):
            fields[name] = text
            if name != "op":  # we have all there are, so another is a slip
                Problem.require_known(name, text)
    if text := row.text("epilogue") or ("none" if OF_BLAS & row.cells.keys() else ""):
        fields["epilogue"] = ACTIVATIONS.get(text, text)
    for name in ("bias", "causal_end"):
        if text := row.text(name):
            if text not in TRUTHS:
                raise InputError(f"{name} is {quoted(text)}; it must be true or false")
            fields[name] = TRUTHS[text]
    if text := row.text("causal"):
        unknown = Unsupported(f"the mask {quoted(text)} is not supported")
        fields["causal"] = text == "causal" or TRUTHS.get(text, unknown)
    return fields


def _variants(row: Row) -> dict[str, Any]:
    """Of attention and of grouped GEMM. Tables that mix operations fill the rest with 0 or 1."""
    fields: dict[str, Any] = {}
    taken = rules_of(row.text("op")).options if row.text("op") in OPS else ()
    for name in ("kv_heads", "window", "experts", "top_k"):
        is_filler = row.text(name) in ("", "-1", *NOTHING) or not row.size(name, least=0)
        if not is_filler and (name in taken or row.size(name) > 1):
            fields[name] = row.size(name)
    if text := row.text("scale"):
        try:
            if (scale := float(text.replace(",", "."))) != 1 or "scale" in taken:
                fields["scale"] = scale
        except ValueError:
            fields["scale"] = Unsupported(f"the scale {quoted(text)} is no number")
    return fields | {x: text for x in ("group_sizes", "activations") if (text := row.text(x))}


def _store(row: Row, fields: dict[str, Any]) -> list[str]:
    """Puts into `fields` how the row has its matrices stored. Returns what we lack for that."""
    m, n, k = (fields[x] for x in "mnk")
    try:
        by_rows = _orders(row, fields.get("layout"))
    except KeyError as error:
        fields["layout"] = Unsupported(f"the layout {quoted(error.args[0])} is not supported")
        return []
    refusals, shared = [], ""
    for name, (rows, columns) in {"a": (m, k), "b": (k, n), "c": (m, n), "d": (m, n)}.items():
        dense = columns if by_rows.get(name, by_rows["c"]) else rows
        if (pitch := row.size_or(f"ld{name}", 0, least=0)) not in (0, dense):
            refusals.append(f"ld{name} is {pitch}, and our matrices have no padding")
        stride = row.size_or(f"stride_{name}", rows * columns, least=0)
        if stride == 0 and name in "ab" and not shared:
            shared = name
        elif stride != rows * columns and fields.get("batch", 1) > 1:
            refusals.append(f"stride_{name} is {stride}, and our batches have no padding")

    if shared:
        fields["broadcast"] = shared
    a, b = by_rows["a"], by_rows["b"]
    if not by_rows["c"]:
        _transpose(fields)
        a, b = not b, not a
    if "layout" in fields or not (a and b):
        fields["layout"] = "".join("n" if is_plain else "t" for is_plain in (a, b))
    return refusals


def _orders(row: Row, layout: str | None) -> dict[str, bool]:
    """Whether each of A, B and C is row-major. BLAS's letters imply that they are not."""
    flags = {name: row.text(f"trans_{name}") for name in "ab"}
    if layout and any(flags.values()):
        raise InputError("it has both a layout and transposes")
    is_blas = any(flag in BLAS_TRANSPOSES for flag in flags.values())
    usual = _is_row_major(row.text("order"), not is_blas)
    by_rows = {"c": _is_row_major(row.tensor("d")[1] or row.tensor("c")[1], usual)}
    for (name, flag), letter in zip(flags.items(), layout or "nn", strict=True):
        if flag and flag not in (BLAS_TRANSPOSES if is_blas else TRUTHS):
            raise InputError(f"trans_{name} is {quoted(flag)}; write N or T, or true or false")
        is_transposed = (BLAS_TRANSPOSES | TRUTHS).get(flag, letter == "t")
        by_rows[name] = _is_row_major(row.tensor(name)[1], usual) != is_transposed
    return by_rows


def _is_row_major(order: str, usual: bool) -> bool:
    return IS_ROW_MAJOR[re.sub(r"[\s_-]?major$", "", order)] if order else usual


def _transpose(fields: dict[str, Any]) -> None:
    """A column-major A B is the row-major B' A', in the very same bytes."""
    warnings.warn(
        "C is column-major in this table, so a problem runs as its transpose, with m and n swapped",
        stacklevel=1,
    )
    fields["m"], fields["n"] = fields["n"], fields["m"]
    if "broadcast" in fields:
        fields["broadcast"] = {"a": "b", "b": "a"}.get(fields["broadcast"], "none")
    if "weights" in fields:
        fields |= input_types(fields.pop("weights"), str(fields.get("dtype", "bf16")))


def _lacking(row: Row) -> list[str]:
    refusals = []
    for column, (feature, harmless) in LACKING.items():
        text = plain = row.text(column)
        with contextlib.suppress(ValueError):
            plain = f"{float(text.replace(',', '.')):.17g}"
        if text and plain not in harmless:
            refusals.append(f"{column} is {quoted(text)}, and {feature} is not supported")
    return refusals


def _plain_number(name: str, text: str, delimiter: str) -> str:
    """A size is whole, so a mark before three digits groups them, unless they are all zeros."""
    if re.fullmatch(r"[0-9]{1,3}[.,]000", text) and not ("," in text and delimiter == ","):
        short = text[:-4]
        raise InputError(f"{name} is {text}, which may be {short} or {short}000; write it plainly")
    if grouped := GROUPED.fullmatch(text):
        return grouped[1].replace(grouped[2], "")
    if re.fullmatch(r"[0-9]([.,][0-9]{1,30})?[eE]\+?[0-9]{1,2}", text):
        value = Decimal(text.replace(",", "."))
        if int(value.as_tuple().exponent) > 0:
            warnings.warn(f"{name} is read as {value:f}, but {text} may be rounded", stacklevel=1)
        text = f"{value:f}"
    return re.sub(r"(?<=[0-9])[.,]0+$", "", text)
