"""Agents that run elsewhere. They use the tables and the rules of hosted ones."""
