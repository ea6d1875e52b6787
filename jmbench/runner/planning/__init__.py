"""From options to jobs: which cases there are, and which of them cannot run."""
