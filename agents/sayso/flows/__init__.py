"""Agents made of other agents, which share their state."""
