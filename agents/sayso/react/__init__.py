"""The agent that calls a model and its tools in turn."""
