"""LangGraph's graphs, as they are, with Sayso. It needs `langgraph`, and not `langchain`."""

from sayso.adapters.langgraph.checkpointer import SaysoCheckpointer
from sayso.adapters.langgraph.running import arun_with_review, run_with_review

__all__ = ["SaysoCheckpointer", "arun_with_review", "run_with_review"]
