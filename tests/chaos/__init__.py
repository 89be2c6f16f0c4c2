"""Drives gated calls through processes that are killed at random. Run it with `make chaos`."""
