"""Reads the audit log: to verify it and to export it. `review.audit` writes it."""
