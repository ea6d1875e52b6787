"""From options to records: listing the cases, running them in workers, checking and timing them."""
