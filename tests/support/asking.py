"""Agents that ask questions, or let a person answer in a tool's place."""

from datetime import date

from pydantic import BaseModel, field_validator

from sayso import (
    END,
    START,
    HumanInTheLoopHook,
    NodeContext,
    ReactAgent,
    Rejected,
    Review,
    ScriptedModel,
    StateGraph,
    ask_person,
)
from tests.support import hosted, puppet


class Address(BaseModel):
    city: str
    day: date

    @field_validator("city")
    @classmethod
    def is_served(cls, city):
        if city == "Atlantis":
            raise ValueError("we do not deliver there")
        return city


def review_read(arguments, ctx):
    return Review("It may be private", allowed_results=ctx.metadata.get("allowed", ["APPROVED", "ANSWERED"]))


STOCK = {"type": "object", "properties": {"left": {"type": "integer"}}, "required": ["left"]}
GATES = {
    "read": review_read,
    "refund": Review("Money", allowed_results=["APPROVED", "EDITED", "ANSWERED"], response_schema=STOCK),
    "slow": "Risky",
}
TOOLS = [ask_person, hosted.read, hosted.refund, *hosted.WAITING]
asker = ReactAgent(name="asker", model=ScriptedModel(puppet.follow), tools=TOOLS, hooks=[HumanInTheLoopHook(GATES)])


def interview(state, ctx: NodeContext):
    hosted.ledger(ctx).write("interview")
    try:
        to = ctx.ask("Where to?", Address)
    except Rejected as error:
        return {"declined": str(error)}
    sure = [ctx.ask("Sure?", bool), ctx.ask("Sure?", bool)]
    return {"to": f"{to.city}, {to.day:%A}", "sure": sure}


def one_node(name, node):
    return StateGraph().add_node(name, node).add_edge(START, name).add_edge(name, END)


def asking_for(key):
    async def node(state, ctx: NodeContext):
        try:
            return {key: ctx.ask("Which colour?", options=["red", "blue", "green"])}
        except Exception:
            return {key: "lost"}

    return node


_survey = StateGraph().add_node("left", asking_for("left")).add_node("right", asking_for("right"))
_survey.add_node("inner", one_node("deep", asking_for("deep")).compile(name="inner"))
for _name in ("left", "right", "inner"):
    _survey.add_edge(START, _name).add_edge(_name, END)

AGENTS = [asker, one_node("interview", interview).compile(name="interview"), _survey.compile(name="survey")]
