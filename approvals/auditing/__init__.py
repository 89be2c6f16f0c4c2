"""Reads the audit log: to verify it, to search it and to export it. `review.audit` writes it."""
