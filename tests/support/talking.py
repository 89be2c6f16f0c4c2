"""Agents whose model is the test's provider, on a real socket."""

import os
from decimal import Decimal
from typing import Literal

from pydantic import BaseModel, Field

from sayso import (
    AnthropicModel,
    Attachment,
    Hook,
    HumanInTheLoopHook,
    NodeContext,
    OpenAIChatModel,
    OpenAIResponsesModel,
    ReactAgent,
    Structured,
    ToolContext,
)
from tests.support import hosted
from tests.support.files import png


class Risk(BaseModel):
    level: Literal["LOW", "HIGH"]
    score: Decimal = Field(ge=0, le=1)
    reason: str = ""


def high_means_high(risk):
    if risk.level == "HIGH" and risk.score < Decimal("0.5"):
        raise ValueError("A HIGH risk needs a score of 0.5 or more.")


def waits_if_asked(risk, ctx: NodeContext):
    if risk.reason == "wait":
        hosted.ledger(ctx).wait_for_release()


def count(ctx: ToolContext, to: int):
    for number in range(1, to + 1):
        ctx.progress(f"Counted {number}", percent=100 * number / to)


CHART = Attachment(png(padding=0), "chart.png")


def draw():
    return "Sales are up.", CHART


class Steps(Hook):
    def before_agent(self, state, ctx: NodeContext):
        ctx.progress("Reading the order", step="order")
        ctx.progress("Checking its history", step="history")


class WantsTheObject(Hook):
    def after_agent(self, state):
        assert state["output"] is None or isinstance(state["output"], Risk)


def agent(name, limits=None, url=None, kind=OpenAIChatModel, **options):
    model = kind("m", url or os.environ["PROVIDER_URL"], **(limits or {}))
    return ReactAgent(name=name, model=model, **options)


def __getattr__(name):
    """`AGENTS` is made only in a server, which has the provider's address."""
    if name != "AGENTS":
        raise AttributeError(name)
    decision = Structured(Risk, review="It holds the order", explain="Explain it.")
    gated = {"tools": [hosted.refund], "hooks": [HumanInTheLoopHook({"refund": "Money"})]}
    return [
        agent(
            "talker",
            {"max_characters": 20_000_000},
            tools=[hosted.refund, count],
            hooks=[HumanInTheLoopHook({"refund": "Money"})],
        ),
        agent("limited", {"max_characters": 1000, "timeout_seconds": 1, "max_retries": 0}),
        agent(
            "rater",
            output_type=Structured(Risk, rules=[high_means_high, waits_if_asked]),
            hooks=[Steps()],
            tools=[hosted.read],
        ),
        agent("decider", output_type=decision, hooks=[WantsTheObject()]),
        agent("writer", output_type=Structured(Risk, stream_text=True)),
        agent("lister", output_type=list[Risk]),
        agent("viewer", **gated | {"tools": [hosted.refund, draw]}),
        agent("responses", kind=OpenAIResponsesModel, **gated),
        agent("anthropic", kind=AnthropicModel, **gated),
    ]
