"""The demo's agents. Host them anywhere with `SAYSO_AGENTS=sayso.examples:AGENTS`."""

from sayso.examples import database, files, mail, order_risk, redelivery, refunds, replacements, returns

AGENTS = [each.agent for each in (refunds, files, mail, database, order_risk, returns, replacements, redelivery)]

REQUESTS = [(module.agent.name, module.REQUEST) for module in (refunds, files, mail, database, returns)]
"""Requests, by agent, that each make it ask for approval of a tool call."""

QUESTIONS = [(module.agent.name, module.REQUEST) for module in (replacements, redelivery)]
"""Requests that each make it ask a question."""
