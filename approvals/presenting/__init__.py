"""Rows as the JSON that REST and the socket send."""
