"""Times work on a CUDA stream, for our kernels and the peers alike.

A kernel may last less than Python takes to launch it. So a sample's iterations are captured into
one graph with the events that time them, and the device runs that with no help from the host.
"""

import time
import weakref
from collections.abc import Callable
from typing import Any

from jmbench.backends.cuda_driver import Context, call, driver
from jmbench.contender import Sample

Enqueue = Callable[[], None]

MOST_ITERATIONS = 1000  # in one graph
MOST_GRAPHS = 4  # kept for each piece of work


class GraphTimer:
    """`work` and `empty_caches` put their launches on the context's stream, and do not wait."""

    def __init__(self, context: Context, empty_caches: Enqueue) -> None:
        self._context, self._empty_caches = context, empty_caches
        self._graphs: dict[tuple[int, bool], Graph] = {}

    def sample(self, work: Enqueue, iterations: int, cold: bool) -> Sample:
        """`work` must be the same at every call. It is not kept, so that its owner can be freed."""
        ms = wall_ms = 0.0
        at_once = 1 if cold else MOST_ITERATIONS
        for done in range(0, iterations, at_once):
            sample = self._graph(work, min(at_once, iterations - done), cold).run()
            ms, wall_ms = ms + sample.ms, wall_ms + sample.wall_ms
        return Sample(ms / iterations, wall_ms / iterations)

    def _graph(self, work: Enqueue, count: int, cold: bool) -> "Graph":
        if (count, cold) not in self._graphs:
            if not self._graphs:
                self._context.enter()
                work()  # a library may load or allocate on its first call, which a capture forbids
            if len(self._graphs) == MOST_GRAPHS:
                del self._graphs[next(iter(self._graphs))]
            untimed = [self._empty_caches] if cold else []
            self._graphs[count, cold] = Graph(self._context, untimed, [work] * count)
        return self._graphs[count, cold]


class Graph:
    def __init__(self, context: Context, untimed: list[Enqueue], timed: list[Enqueue]) -> None:
        self._context = context
        self._start, self._end = (
            self._own(context.call("cuEventCreate", 0), "cuEventDestroy") for _ in range(2)
        )
        mode = driver().CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_RELAXED
        context.call("cuStreamBeginCapture", context.stream, mode)
        try:
            for enqueue in untimed:
                enqueue()
            self._record(self._start)
            for enqueue in timed:
                enqueue()
            self._record(self._end)
        except BaseException:
            driver().cuStreamEndCapture(context.stream)  # or the next contender could not use it
            raise
        captured = self._own(call("cuStreamEndCapture", context.stream), "cuGraphDestroy")
        self._graph = self._own(call("cuGraphInstantiate", captured, 0), "cuGraphExecDestroy")
        context.finish("cuGraphUpload", self._graph)

    def run(self) -> Sample:
        start = time.perf_counter()
        self._context.finish("cuGraphLaunch", self._graph)
        wall_ms = (time.perf_counter() - start) * 1e3
        return Sample(call("cuEventElapsedTime", self._start, self._end), wall_ms)

    def _record(self, event: Any) -> None:
        # Without this flag a captured event only orders nodes, and keeps no time.
        external = driver().CUevent_record_flags.CU_EVENT_RECORD_EXTERNAL
        call("cuEventRecordWithFlags", event, self._context.stream, external)

    def _own(self, handle: Any, destroy: str) -> Any:
        weakref.finalize(self, self._context.release, destroy, handle)
        return handle
