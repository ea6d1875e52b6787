"""For each operation: its operands, its reference, and its flop and byte counts."""
