"""Finding and fetching compilers. The build uses this too, so it imports no dependency early."""
