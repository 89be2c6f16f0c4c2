"""Proposes narrow allow rules for what people always approve unchanged. It only reads: an admin adopts one, or not."""

from approvals.inspector.suggestions.proposing import suggestions
from approvals.inspector.suggestions.writing import Suggestion, added_to

__all__ = ["Suggestion", "added_to", "suggestions"]
