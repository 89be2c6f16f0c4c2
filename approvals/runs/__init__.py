"""Hosted agents: their threads and runs, and the runner that carries them."""
