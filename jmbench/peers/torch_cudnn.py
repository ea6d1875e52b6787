"""PyTorch's cuDNN attention back end, on an NVIDIA card."""

from jmbench.peers._torch_sdpa import peer

PEER = peer("torch_cudnn", "CUDNN_ATTENTION", "through cuDNN")
