"""Result files: strict JSON, checked when read and replaced atomically when written."""

import contextlib
import dataclasses
import functools
import json
import math
import os
import secrets
import shutil
import sys
import typing
from collections.abc import Callable, Iterable
from enum import StrEnum
from pathlib import Path
from types import UnionType
from typing import Any, NamedTuple

from jmbench.errors import InputError
from jmbench.record import Environment, Record, Run, Status

SCHEMA = 1
# MIGRATIONS[n] turns a document of schema n into one of schema n + 1.
MIGRATIONS: dict[int, Callable[[dict[str, Any]], dict[str, Any]]] = {}

HEAD_BYTES = 4096
TAIL = "\n]}\n"  # what follows the last result

PathLike = str | os.PathLike[str]
Check = Callable[[Any], bool]


class Document(NamedTuple):
    content: Any
    path: PathLike


def load_run(path: PathLike) -> Run:
    return parse_run(read_json(path), path)


def load_runs(paths: Iterable[PathLike] | PathLike) -> list[Run]:
    return [parse_run(*document) for document in read_documents(paths)]


def read_documents(paths: Iterable[PathLike] | PathLike) -> list[Document]:
    """A folder stands for the result files directly in it. A file named twice is read once."""
    documents: dict[str, Document] = {}
    for path in [paths] if isinstance(paths, str | os.PathLike) else paths:
        found = [Document(read_json(file), file) for file in json_files_at(path)]
        if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises on a name that is too long)
            found = [document for document in found if _is_result_file(document.content)]
        if not found:
            raise InputError(f"the folder {path} holds no result files")
        documents |= {os.path.realpath(document.path): document for document in found}
    return list(documents.values())


def json_files_at(path: PathLike) -> list[PathLike]:
    if not os.path.isdir(path):  # noqa: PTH112
        return [path]
    return [file for file in sorted(Path(path).glob("*.json")) if not file.name.startswith(".")]


def read_json(path: PathLike) -> Any:
    try:
        with Path(path).open("rb") as file:
            data = file.read(HEAD_BYTES)
            # A device may never end, so only what begins as a document is read further.
            if data.decode(json.detect_encoding(data), "replace").lstrip()[:1] in "{[":
                data += file.read()
        return json.loads(data, parse_constant=_refuse_constant)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is damaged or is not JSON: {error}") from error


def parse_run(document: Any, path: PathLike) -> Run:
    """`path` only names the document in an error."""
    if not _is_result_file(document):
        raise InputError(f"{path} is not a jmbench result file")
    schema = document.get("schema")
    if type(schema) is not int or schema < 1:
        raise InputError(f"{path} is damaged: schema is {schema!r:.40}")
    if schema > SCHEMA:
        raise InputError(f"{path} has schema {schema}, newer than {SCHEMA}; upgrade jmbench")
    for older in range(schema, SCHEMA):
        document = MIGRATIONS[older](document)
    if not isinstance(document["results"], list):
        raise InputError(f"{path} is damaged: results is not a list")
    records = [
        _parse_fields(Record, fields, f"{path} is damaged: result {number}")
        for number, fields in enumerate(document["results"], start=1)
    ]
    where = f"{path} is damaged: the environment"
    return Run(_parse_fields(Environment, document["environment"], where), records)


def flat_fields(value: Record | Environment) -> dict[str, Any]:
    """The fields as a file has them: enums as plain strings, and unknown ones beside the known."""
    kind: type = type(value)
    fields = {}
    for name in field_types(kind):
        item = getattr(value, name)
        fields[name] = item.value if isinstance(item, StrEnum) else item
    return fields | {name: item for name, item in value.extra.items() if name not in fields}


def strict_json(value: Any, indent: int | None = None) -> str:
    """JSON has no NaN or infinity, so they become null."""
    return json.dumps(_plain(value), indent=indent, allow_nan=False)


def dumps(run: Run) -> str:
    return _document(run.environment, map(record_line, run.results))


def save_run(run: Run, path: PathLike) -> None:
    write_atomically(path, dumps(run))


def is_stream(path: PathLike) -> bool:
    """A pipe or device cannot be replaced: every write adds to it, so write to it only once."""
    if os.fspath(path).startswith(("/dev/stdout", "/dev/stderr", "/dev/fd/")):
        return True
    target = Path(path)
    with contextlib.suppress(OSError):
        return target.is_fifo() or target.is_char_device()
    return False


def write_atomically(path: PathLike, text: str) -> None:
    """Leaves the old content or the new, never a part. A symbolic link is written through."""
    data = text.encode(errors="backslashreplace")
    try:
        if is_stream(path):
            with Path(path).open("ab") as stream:
                stream.write(data)
        else:
            _replace(Path(os.path.realpath(path)), data)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error


@functools.cache
def field_types(kind: type) -> dict[str, Any]:
    hints = typing.get_type_hints(kind)
    return {name: hint for name, hint in hints.items() if name != "extra"}


def _replace(target: Path, data: bytes) -> None:
    temporary = target.parent / f".jmbench-{secrets.token_hex(8)}.tmp"
    try:
        with temporary.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        with contextlib.suppress(OSError):
            shutil.copymode(target, temporary)
        temporary.replace(target)
    finally:
        with contextlib.suppress(OSError):
            temporary.unlink()


def _is_result_file(document: Any) -> bool:
    if not isinstance(document, dict):
        return False
    is_newer = type(document.get("schema")) is int and document["schema"] > SCHEMA
    return is_newer or {"environment", "results"} <= document.keys()


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not a JSON number")


def _parse_fields(kind: type, fields: Any, where: str) -> Any:
    if not isinstance(fields, dict):
        raise InputError(f"{where} is not an object")
    checks, required = _rules(kind)
    if missing := required - fields.keys():
        raise InputError(f"{where} has no {min(missing)}")
    known, extra = {}, {}
    for name, value in fields.items():
        if name not in checks:
            extra[name] = value
            continue
        if name.endswith("_ms") and isinstance(value, list) and None in value:
            value = [sample for sample in value if sample is not None]  # these were not finite
        if not checks[name](value):
            raise InputError(f"{where} has {value!r:.40} for {name}")
        known[name] = Status(value) if field_types(kind)[name] is Status else value
    return kind(**known, extra=extra)


@functools.cache
def _rules(kind: type) -> tuple[dict[str, Check], set[str]]:
    checks = {name: _check_for(hint) for name, hint in field_types(kind).items()}
    if kind is Environment:
        checks["seed"] = lambda value: type(value) is int  # of any size
    fields = dataclasses.fields(kind)
    missing = dataclasses.MISSING
    required = {f.name for f in fields if f.default is missing and f.default_factory is missing}
    return checks, required


def _check_for(hint: Any) -> Check:
    origin = typing.get_origin(hint)
    inner = [_check_for(argument) for argument in typing.get_args(hint)]
    if origin is UnionType:
        return functools.reduce(_either, inner)
    if origin is list:
        return lambda value: type(value) is list and all(map(inner[0], value))
    if origin is dict:
        return lambda value: type(value) is dict and all(map(inner[1], value.values()))
    if hint is Status:
        return lambda value: isinstance(value, str) and value in list(Status)
    if hint is float:
        return lambda value: type(value) in (float, int) and abs(value) <= sys.float_info.max
    if hint is int:
        return lambda value: type(value) is int and abs(value) < 2**63  # as pandas holds them
    return lambda value: hint is Any or type(value) is hint


def _either(first: Check, second: Check) -> Check:
    return lambda value: first(value) or second(value)


def record_line(record: Record) -> str:
    return strict_json(flat_fields(record))


def _document(environment: Environment, record_lines: Iterable[str]) -> str:
    """One result a line, so that grep and diff are of use."""
    head = f'"schema": {SCHEMA},\n"environment": {strict_json(flat_fields(environment), 1)}'
    return "{" + head + ',\n"results": [\n' + ",\n".join(record_lines) + TAIL


def _plain(value: Any) -> Any:
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [_plain(item) for item in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return _plain(value.tolist()) if hasattr(value, "tolist") else value  # NumPy's types
