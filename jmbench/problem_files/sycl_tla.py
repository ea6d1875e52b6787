"""sycl-tla's benchmark inputs: a kernel's name, which holds types and layouts, then flags."""

import re
from collections.abc import Iterator
from typing import Any

from jmbench.dtypes import our_type
from jmbench.errors import InputError
from jmbench.problem import Epilogue
from jmbench.problem_files.attention import Attention, Mask
from jmbench.problem_files.request import Request, Unsupported, input_types
from jmbench.problem_files.source import Source, case_name, extent, quoted

# Each flag's field, and the value that sycl-tla gives it when it is left out.
EXTENTS = {"m": ("m", "5120"), "n": ("n", "4096"), "k": ("k", "4096"), "l": ("batch", "1")}
SCALES = {"alpha": 1.0, "beta": 0.0}
TYPE = r"(?:bf|tf|fp|f|int|s|u)[0-9]{1,2}|e[0-9]m[0-9]"
KERNEL = re.compile(rf"[a-z0-9]*gemm(?:collective)?_?(?P<types>(?:{TYPE})+)_(?P<rest>\w+)")
# These parts of a name say how the kernel works, and not what it computes.
TUNING = re.compile(r"[0-9x]*|splitk|streamk|tileshape|kalignment\w*")
LAYOUTS = re.compile(r"[rc]{3}")
ACTIVATIONS = {"": Epilogue.NONE, "silu": Epilogue.SILU, "relu": Epilogue.RELU}

ATTENTION = re.compile(rf"[a-z0-9]*fmha(?P<mode>[a-z]*?)(?P<types>(?:_?(?:{TYPE}))+)_(?P<rest>\w+)")
PLAIN_ATTENTION = re.compile(r"rcr|(non)?causal|fixedlen|nonpaged|(h|kvtile|wgq|sgq|hdimqk)\d\w*")


def recognises(source: Source) -> bool:
    flag = re.compile(r"--([mnkl]|bm_name|seq_len_qo|num_heads_q)=", re.IGNORECASE)
    return any(flag.match(word) for _, words in source.words() for word in words)


def read(source: Source) -> Iterator[Request]:
    for number, (kernel, *words) in source.words():
        with source.at(number):
            flags = _flags(kernel, words)
            flags.pop("iterations", None)
            name = case_name(flags.pop("bm_name", "").strip('"')) or kernel
            parts = ATTENTION.fullmatch(kernel.lower())
            request = _attention(parts, name, flags) if parts else _gemm(kernel, name, flags)
        yield request


def _flags(kernel: str, words: list[str]) -> dict[str, str]:
    if not re.fullmatch(r"\w{1,200}", kernel):
        raise InputError(f"a line starts with a kernel's name, not {quoted(kernel)}")
    flags: dict[str, str] = {}
    for word in words:
        if not (flag := re.fullmatch(r"--([\w-]+)(?:=(.*))?", word)):
            raise InputError(f"{quoted(word)} is not a flag such as --m=8")
        if flag[1].lower() in flags:
            raise InputError(f"--{flag[1]} is given twice")
        flags[flag[1].lower()] = flag[2] or ""
    return flags


def _gemm(kernel: str, name: str, flags: dict[str, str]) -> Request:
    fields: dict[str, Any] = {
        key: extent(f"--{flag}", flags.pop(flag, usual)) for flag, (key, usual) in EXTENTS.items()
    }
    fields["name"] = name
    parts = KERNEL.fullmatch(kernel.lower())
    words = parts["rest"].split("_") if parts else []
    layouts = next(filter(LAYOUTS.fullmatch, words), None)
    if not parts or not layouts:
        return Request(fields, [f"{kernel} does not name a GEMM with its types and layouts"])

    types = re.findall(TYPE, parts["types"])
    if len(types) == 3:
        fields |= {**input_types(*types[:2]), "out_dtype": our_type(types[2])}
    else:
        fields["dtype"] = Unsupported(f"no kernel has the types {parts['types'].upper()}")
    fields["layout"] = layouts[:2].replace("r", "n").replace("c", "t")
    extras = "_".join(word for word in words if word != layouts and not TUNING.fullmatch(word))
    if extras in ACTIVATIONS:
        fields["epilogue"] = ACTIVATIONS[extras].value
    else:
        fields["epilogue"] = Unsupported(f"what {extras} does in {kernel} is not known")

    refusals = ["C is column-major, and ours is always row-major"] if layouts[2] == "c" else []
    for flag, value in flags.items():
        if flag not in SCALES or _real(flag, value) != SCALES[flag]:
            refusals.append(f"--{flag}={value} is not supported")
    return Request(fields, refusals)


def _attention(kernel: re.Match[str], name: str, flags: dict[str, str]) -> Request:
    def size(flag: str, usual: int, least: int = 1) -> int:
        return extent(f"--{flag}", flags.pop(flag, str(usual)), least)

    words = kernel["rest"].split("_")
    is_older_prefill = kernel["mode"].startswith("prefill") and "_" not in kernel["types"]
    heads, value_size = size("num_heads_q", 16), size("head_size_vo", 128)
    queries = size("seq_len_qo", 512 if is_older_prefill else 1)
    cached = size("seq_len_kv_cache", 512 if kernel["mode"].endswith("cachedkv") else 0, least=0)
    attention = Attention(
        sequences=size("batch", 32),
        heads=heads,
        kv_heads=size("num_heads_kv", heads),
        queries=queries,
        keys=cached + size("seq_len_kv", queries),
        head_size=size("head_size_qk", value_size),
        value_size=value_size,
        mask=Mask.CAUSAL_END if "causal" in words else Mask.NONE,
    )
    extent("the batch", str(attention.sequences * heads))

    *operands, output = map(our_type, re.findall(TYPE, kernel["types"]))
    is_ours = len(set(operands)) == 1 and output == "fp32"
    mixed = Unsupported(f"no kernel has the types {kernel['types'].strip('_').upper()}")
    refusals = [f"{word} is not supported" for word in words if not PLAIN_ATTENTION.fullmatch(word)]
    if cached:
        refusals.append("a separate cache of keys is not supported")
    refusals += [f"--{flag}={value} is not supported" for flag, value in flags.items()]
    return attention.request({"name": name, "dtype": operands[0] if is_ours else mixed}, refusals)


def _real(flag: str, text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise InputError(f"--{flag} is {quoted(text)}; it must be a number") from None
