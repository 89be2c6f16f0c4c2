"""Reads policies and settings, in a call's own fields or in JSON or YAML inside a text."""
