"""The catalogue of built kernels, the tuning tables, and choosing from them."""
