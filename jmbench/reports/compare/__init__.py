"""Whether a run, or the code that was compiled for it, got worse than its base."""
