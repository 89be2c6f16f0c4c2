"""Bounds on what connections can make Daphne hold, in either direction. It sets none of its own."""

import daphne.server  # noqa: F401 - Importing it first installs its reactor.
