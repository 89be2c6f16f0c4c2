"""The demo's agents. Host them anywhere with `SAYSO_AGENTS=sayso.examples:AGENTS`."""

from sayso.examples import database, files, mail, order_risk, refunds, returns

AGENTS = [refunds.agent, files.agent, mail.agent, database.agent, order_risk.agent, returns.agent]

REQUESTS = [(module.agent.name, module.REQUEST) for module in (refunds, files, mail, database, returns)]
"""Requests, by agent, that each make it ask for approval of a tool call."""
