from jmbench.peers.pytorch.attention_cuda import refusal


def test_a_peer_gives_the_reason_of_its_own_back_end():
    warned = [
        "Memory efficient kernel not used because: (Triggered internally at a.cpp:1.)",
        "Memory Efficient attention has been runtime disabled. (Triggered internally at a.h:2.)",
        "Flash attention kernel not used because: (Triggered internally at a.cpp:3.)",
        "Expected a  head size\nup to 256. (Triggered internally at a.cpp:4.)",
    ]
    reason = refusal("No available kernel. Aborting execution.", warned)
    assert reason == "Expected a head size up to 256."
    assert refusal("CUDA error: an illegal memory access", warned) is None
