"""The benchmarks' agent. Hosted from here, its calls in some threads are not examined, to show what findings cost."""

from approvals.findings.examination import Examination
from approvals.hosted.saver import DatabaseJournal
from tests.benchmarks.measuring import agent

__all__ = ["agent"]

examine = DatabaseJournal._examine


async def examine_unless_bare(journal, at, calls):
    if journal._run.thread.name.startswith("bare"):
        return {call.id: Examination() for call in calls}
    return await examine(journal, at, calls)


DatabaseJournal._examine = examine_unless_bare
