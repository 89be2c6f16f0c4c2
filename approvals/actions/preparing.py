"""The slow work that a decision needs, done before its transaction: schemas, findings, and a hosted agent's facts."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from approvals.accounts import permissions
from approvals.db import database
from approvals.errors import Forbidden
from approvals.external import schemas
from approvals.hosted import registry
from approvals.models import Account, Interruption
from approvals.review import loaders
from approvals.review.decisions import Edit
from approvals.runs import examining
from sayso import Fact, FeedbackResult, ToolCall, ToolContext, ToolFeedback, decisions
from sayso.errors import AgentChanged, InvalidArguments, InvalidRequest, NotFound
from sayso.frozen import copied
from sayso.graph.definition import Graph
from sayso.messages import read_arguments
from sayso.react.hooks import FACTS_FAILED, HasGates
from sayso.react.tool_node import GONE_BACK

FACTS_SECONDS = 5


@dataclass(frozen=True, slots=True)
class Prepared:
    """By call id: the faults that schemas found, and what is known of each edit."""

    faults: dict[str, schemas.Faults] = field(default_factory=dict)
    edits: dict[str, Edit] = field(default_factory=dict)


async def prepare(by: Account, interruption_id: str, answers: Sequence[decisions.Answer]) -> Prepared:
    """A refusal is left to the decision itself, which may be a retry that has its answer."""
    faults = await schemas.check_answers(by, interruption_id, answers)
    edits = {}
    for answer in answers:
        if answer.result is FeedbackResult.EDITED and not faults.get(answer.id) and answer.id not in edits:
            with suppress(InvalidRequest, InvalidArguments, NotFound, Forbidden, AgentChanged):
                edits[answer.id] = await edit_of(by, interruption_id, answer)
    return Prepared(faults, edits)


async def edit_of(by: Account, interruption_id: str, answer: decisions.Answer) -> Edit:
    """Nothing is changed. Raises `InvalidArguments` if a hosted tool refuses the arguments."""
    interruption, call = await database.read(_edited, by, interruption_id, answer)
    examination = await database.read_before_writing(partial(examining.examine_stored, interruption, call))
    review = await _described_anew(interruption, call) if interruption.run.is_hosted else None
    return Edit(call.arguments, examination, review)


def checked_by_tool(interruption: Interruption, call: ToolFeedback, arguments: dict[str, Any]) -> dict[str, Any]:
    """The normal form of an edit of a hosted call."""
    return _graph_of(interruption).check_edit(call, arguments)


def _graph_of(interruption: Interruption) -> Graph:
    return registry.for_stored_run(interruption.run.agent).at(interruption.path)


def _edited(by: Account, interruption_id: str, answer: decisions.Answer) -> tuple[Interruption, ToolFeedback]:
    permissions.require_reviewer(by)
    interruption = permissions.interruption(by, interruption_id)
    call = decisions.find(loaders.calls_of(interruption), answer.id)
    try:
        arguments = read_arguments(answer.arguments)
    except ValueError as error:
        raise InvalidArguments({"": str(error)}) from None
    if interruption.run.is_hosted:
        arguments = checked_by_tool(interruption, call, arguments)
    return interruption, replace(call, arguments=arguments)


async def _described_anew(interruption: Interruption, call: ToolFeedback) -> ToolFeedback | None:
    """The call's card for its new arguments. The old facts must not stay, whatever becomes of the look-up."""
    nodes = [each for each in _graph_of(interruption).nodes.values() if isinstance(each, HasGates)]
    gate = next((node.gates[call.name] for node in nodes if call.name in node.gates), None)
    if gate is None:
        return None
    run = interruption.run
    context = ToolContext(thread_id=run.thread.name, metadata=copied(run.metadata), step=call.name)
    try:
        async with asyncio.timeout(FACTS_SECONDS):
            card = await gate.card(ToolCall(call.name, call.arguments, call.id), context, call.schema, call.description)
    except TimeoutError:
        card = replace(call, facts=(Fact(FACTS_FAILED, "It took too long."),))
    saysos_own = [fact for fact in call.facts if fact.label == GONE_BACK.label]
    return replace(card, facts=(*card.facts, *saysos_own))
