"""The self-contained page of `jmbench report --html`, and its charts."""
