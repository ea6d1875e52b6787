"""The parts of attention, as the runner takes them."""

from jmbench.workloads import Workload
from jmbench.workloads.attention import data, reference, sizes, tuning

WORKLOAD = Workload(
    flops=sizes.flops,
    operand_bytes=sizes.operand_bytes,
    unread_bytes=sizes.unread_bytes,
    output_shape=sizes.output_shape,
    stored=sizes.stored,
    exact_operands=data.exact_operands,
    real_operands=data.real_operands,
    reference_blocks=reference.reference_blocks,
    error_bound=reference.error_bound,
    reference_bytes=reference.reference_bytes,
    size_class=tuning.size_class,
    shape_class=tuning.shape_class,
    defaults_folder=tuning.defaults_folder,
)
