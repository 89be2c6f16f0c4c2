"""Deciding on calls, recording what comes of them, and the audit log."""
