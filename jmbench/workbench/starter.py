"""A short kernel that works, for a user to start from."""

import re
from pathlib import Path

from jmbench.errors import InputError

TEMPLATES = Path(__file__).with_name("templates")


def write_starter(name: str, plain: bool = False) -> Path:
    path = Path(name if name.endswith(".cpp") else f"{name}.cpp")
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]*", path.stem):
        raise InputError(f"{path.stem!r} is no name for a kernel; use letters, digits, _ and -")
    template = TEMPLATES / ("plain.cpp" if plain else "starter.cpp")
    text = template.read_text().replace("my_gemm", path.stem)
    try:
        with path.open("x") as file:
            file.write(text)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
    return path
