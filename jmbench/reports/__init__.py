"""Tables, pages, exports and comparisons, made from records and nothing else."""
