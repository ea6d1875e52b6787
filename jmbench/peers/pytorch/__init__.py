"""PyTorch: a GEMM for each kind of device, and a peer for each of its attention back ends."""

from jmbench.peers.pytorch import attention_cpu, attention_cuda, gemm_cpu, gemm_cuda

PEERS = {
    "torch_cpu": gemm_cpu.PEER,
    "torch_cuda": gemm_cuda.PEER,
    "torch_cudnn": attention_cuda.peer("torch_cudnn", "CUDNN_ATTENTION", "through cuDNN"),
    "torch_efficient": attention_cuda.peer(
        "torch_efficient", "EFFICIENT_ATTENTION", "through the memory-efficient kernel"
    ),
    "torch_flash": attention_cuda.peer("torch_flash", "FLASH_ATTENTION", "through FlashAttention"),
    "torch_flash_cpu": attention_cpu.peer(
        "torch_flash", "FLASH_ATTENTION", "fused, with an online softmax"
    ),
    "torch_math": attention_cuda.peer("torch_math", "MATH", "unfused, with the scores in fp32"),
    "torch_math_cpu": attention_cpu.peer(
        "torch_math", "MATH", "as two products and a softmax, with the scores in memory"
    ),
}
