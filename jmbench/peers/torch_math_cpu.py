"""PyTorch's unfused attention on the CPU."""

from jmbench.peers._torch_attention_cpu import peer

PEER = peer("torch_math", "MATH", "as two products and a softmax, with the scores in memory")
