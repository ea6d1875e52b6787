"""Gives each OpenMP thread a core of its own.

Left to the scheduler, two of them may share a core for seconds, and each then spins through its
time slice waiting for the other: a call of 0.5 ms takes 10.
"""

import contextlib
import ctypes
import os
from collections.abc import Iterator

BINDING_VARIABLES = ("OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY", "KMP_AFFINITY")


@contextlib.contextmanager
def loading() -> Iterator[None]:
    """Surrounds the loading of a library that brings OpenMP, which reads its settings then.

    The runtime binds the loading thread too. That is undone, or all it starts would share a core.
    """
    cores = os.sched_getaffinity(0)
    is_users_choice = any(name in os.environ for name in BINDING_VARIABLES)
    places = ",".join(f"{{{core}}}" for core in sorted(cores))
    added = {} if is_users_choice else {"OMP_PROC_BIND": "close", "OMP_PLACES": places}
    os.environ.update(added)
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)
        for name in added:
            del os.environ[name]


@contextlib.contextmanager
def on_primary_core(openmp: ctypes.CDLL | None) -> Iterator[None]:
    """Keeps this thread, the team's primary one, on its own core, if the team is bound."""
    cores = os.sched_getaffinity(0)
    if openmp and openmp.omp_get_proc_bind() and (count := openmp.omp_get_place_num_procs(0)):
        place = (ctypes.c_int * count)()
        openmp.omp_get_place_proc_ids(0, place)
        os.sched_setaffinity(0, place)
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)
