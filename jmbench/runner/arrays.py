"""Runs a kernel once, in this process, on a user's arrays."""

import contextlib

import numpy as np

from jmbench.contender import Array
from jmbench.dtypes import numpy_type
from jmbench.errors import JmbenchError
from jmbench.kernels.contender import KernelContender
from jmbench.kernels.planning import plan
from jmbench.kernels.selection import choose
from jmbench.kernels.tuning import Tuning
from jmbench.runner.options import Options
from jmbench.runner.planning import memory
from jmbench.runner.planning.sweep import find_targets
from jmbench.workloads.arrays import ArrayCall


def run_once(call: ArrayCall, options: Options) -> Array:
    problem, target = call.problem, find_targets(options)[0]
    if 0 in call.result_shape:
        return np.empty(call.result_shape, numpy_type(problem.out_dtype))
    memory.require_room_for_operands(problem, target.device)
    choices = choose(problem, target, options.kernel, Tuning())
    choice = next((c for c in choices if not plan(c, problem, target).refusal), choices[0])
    with contextlib.closing(KernelContender(choice, problem, target)) as contender:
        contender.prepare(call.make_operands())
        contender.sample(1)
        output = contender.output()
    if output.trespass:
        raise JmbenchError(f"{choice.kernel.name} {output.trespass}")
    return output.values.reshape(call.result_shape)
