"""Reads the URLs, mail addresses and host names in a call. Nothing here looks one up or contacts it."""
