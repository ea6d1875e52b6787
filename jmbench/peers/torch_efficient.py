"""PyTorch's memory-efficient attention back end, on an NVIDIA card."""

from jmbench.peers._torch_sdpa import peer

PEER = peer("torch_efficient", "EFFICIENT_ATTENTION", "through the memory-efficient kernel")
