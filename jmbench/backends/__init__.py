"""Devices, and how memory is held and launches are made and timed on each kind."""
