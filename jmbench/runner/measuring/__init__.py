"""From jobs to records: the worker processes, the check and the timer."""
