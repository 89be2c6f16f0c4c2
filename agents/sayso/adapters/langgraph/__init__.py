"""LangGraph's graphs, as they are, with Sayso. It needs `langgraph`, and not `langchain`."""

from sayso.adapters.langgraph.checkpointer import SaysoCheckpointer

__all__ = ["SaysoCheckpointer"]
