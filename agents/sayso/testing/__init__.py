"""Tests of gated tools, with no server."""

from collections.abc import Iterator
from contextlib import contextmanager

from sayso import blocking
from sayso.errors import InvalidDefinition
from sayso.feedback import ToolFeedback
from sayso.remote import stand_ins
from sayso.testing.reviewer import Decide, Reviewer, ReviewFailed
from sayso.testing.server import StandInServer

__all__ = ["ReviewFailed", "reviewing"]


@contextmanager
def reviewing(decide: Decide) -> Iterator[list[ToolFeedback]]:
    """In the block, `decide` is the reviewer of every gate and client in this process, and no server is reached.

    It is given each call, and returns that call's `approve()`, `reject(reason)`, `edit(arguments)` or
    `answer(response)`. The block gives a list of the calls, as they were asked.

    If `decide` raises, or gives no valid decision, the tool does not run and `ReviewFailed` is raised. The block raises
    it too, since a framework may have turned it into a message for its model.
    """
    if not callable(decide):
        raise InvalidDefinition("reviewing() takes a function, such as: lambda call: call.approve()")
    reviewer = Reviewer(decide)
    server = StandInServer(reviewer)
    with stand_ins.answering(server):
        try:
            yield reviewer.asked
        finally:
            blocking.run(server.close())
            if reviewer.failures:
                raise reviewer.failures[0]
