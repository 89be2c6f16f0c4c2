"""Reads a call carefully, so that its card can point at the danger. It uses no model, no network and no database.

A finder is a function from a `Call` to `Finding`s. Findings inform: only rules and people decide.
"""

from approvals.findings.call import Call, CannotCheck, Earlier, Value
from approvals.findings.finding import Finding, info, quoted, warning

__all__ = ["Call", "CannotCheck", "Earlier", "Finding", "Value", "info", "quoted", "warning"]
