"""Fits conda-forge's libdnnl to a libstdc++ from before GCC 14, such as Debian 12's.

The newer libstdc++ beside it is no help: NumPy has loaded the system's by then, and a process has
only one. But libdnnl wants just one thing of the newer, `__cxa_call_terminate`, which ends the
process when an exception leaves a noexcept function. Older compilers called `std::terminate` there,
so that import is renamed. No code changes.
"""

import ctypes
import struct
from pathlib import Path

# Each is a symbol, its version, and the ELF hash of that version, by which the loader matches it.
NEW_IMPORT = (b"__cxa_call_terminate", b"CXXABI_1.3.15", 0x0AFD17F5)
OLD_IMPORT = (b"_ZSt9terminatev", b"GLIBCXX_3.4", 0x08922974)


def fit(library: Path) -> None:
    new_symbol, new_version, new_hash = NEW_IMPORT
    old_symbol, old_version, old_hash = OLD_IMPORT
    if hasattr(ctypes.CDLL("libstdc++.so.6"), new_symbol.decode()):
        return
    image = library.read_bytes()
    if b"\0" + new_version + b"\0" not in image:
        return
    for new, old in ((new_symbol, old_symbol), (new_version, old_version)):
        image = image.replace(b"\0" + new + b"\0", b"\0" + old.ljust(len(new) + 1, b"\0"), 1)
    # The hash opens the version's Elf64_Vernaux entry, and its flags, which are none, follow.
    image = image.replace(struct.pack("<IH", new_hash, 0), struct.pack("<IH", old_hash, 0), 1)
    library.unlink()  # it is a hard link into the cache of packages
    library.write_bytes(image)
