"""Proposes narrow allow rules for what people always approve unchanged. It only reads: an admin adopts one, or not."""

from approvals.inspector.suggestions.proposing import Suggestion, suggestions
from approvals.inspector.suggestions.writing import added_to

__all__ = ["Suggestion", "added_to", "suggestions"]
