"""Has Intel's CPU driver keep each of its threads on a core of its own.

Left to the scheduler, two of them may share a core for seconds, which doubles a kernel's time.
"""

import contextlib
import os
from collections.abc import Iterator

PLACEMENT = {"SYCL_CPU_PLACES": "threads", "SYCL_CPU_CU_AFFINITY": "close"}
SCHEDULE = "SYCL_CPU_SCHEDULE"
VARIABLES = (*PLACEMENT, SCHEDULE)

_leaders_cores: set[int] = set()


def ask_for_placement() -> None:
    """Before the driver loads. It cannot place threads within a mask, such as taskset's."""
    if "DPCPP_CPU_SCHEDULE" not in os.environ:
        # Starts a launch's work-groups sooner, and still lets an idle thread steal.
        os.environ.setdefault(SCHEDULE, "affinity")
    names = [*PLACEMENT, *(name.replace("SYCL", "DPCPP") for name in PLACEMENT)]
    is_users_choice = any(name in os.environ for name in names)
    if not is_users_choice and 1 < len(os.sched_getaffinity(0)) == os.cpu_count():
        os.environ.update(PLACEMENT)


@contextlib.contextmanager
def starting() -> Iterator[None]:
    """The first queue binds this thread too. Undone, or all that it starts would share a core."""
    cores = os.sched_getaffinity(0)
    try:
        yield
    finally:
        if (bound := os.sched_getaffinity(0)) != cores:
            _leaders_cores.update(bound)
            os.sched_setaffinity(0, cores)


@contextlib.contextmanager
def leading() -> Iterator[None]:
    """Keeps this thread, which works while it waits, on the core that the driver left for it."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, _leaders_cores & cores or cores)
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)
