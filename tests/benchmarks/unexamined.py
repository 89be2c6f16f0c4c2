"""The benchmarks' agent. A server that hosts it from here examines no call, and shows what findings cost."""

from approvals.findings.examination import Examination
from approvals.hosted.saver import DatabaseJournal
from tests.benchmarks.measuring import agent

__all__ = ["agent"]


async def examine_nothing(journal, at, calls):
    return {call.id: Examination() for call in calls}


DatabaseJournal._examine = examine_nothing
