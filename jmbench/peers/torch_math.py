"""PyTorch's unfused attention back end, on an NVIDIA card."""

from jmbench.peers._torch_sdpa import peer

PEER = peer("torch_math", "MATH", "unfused, with the scores in fp32")
