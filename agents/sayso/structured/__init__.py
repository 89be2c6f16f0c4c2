"""Answers as validated objects. Only what is whole is ever parsed, and nothing is mended by guessing."""
