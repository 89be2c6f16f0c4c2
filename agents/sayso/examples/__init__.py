"""The demo's agents. Host them anywhere with `SAYSO_AGENTS=sayso.examples:AGENTS`."""

from sayso.examples import database, files, mail, refunds

AGENTS = [refunds.agent, files.agent, mail.agent, database.agent]

REQUESTS = [(module.agent.name, module.REQUEST) for module in (refunds, files, mail, database)]
"""For each agent, a request that makes it ask for approval."""
