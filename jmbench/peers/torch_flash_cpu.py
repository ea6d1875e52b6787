"""PyTorch's fused attention on the CPU."""

from jmbench.peers._torch_attention_cpu import peer

PEER = peer("torch_flash", "FLASH_ATTENTION", "fused, with an online softmax")
