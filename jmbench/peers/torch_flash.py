"""PyTorch's flash attention back end, on an NVIDIA card."""

from jmbench.peers._torch_sdpa import peer

PEER = peer("torch_flash", "FLASH_ATTENTION", "through FlashAttention")
