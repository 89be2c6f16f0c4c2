"""The node that asks the model."""

from collections.abc import Sequence
from typing import Any

from sayso.graph.definition import NodeResult, Step
from sayso.messages import SystemMessage, with_unique_ids
from sayso.models.protocol import ChatModel, ModelRequest
from sayso.tools import Tool


class ModelNode:
    """Sends the conversation, and adds the answer to it."""

    costly = True

    def __init__(self, model: ChatModel, tools: Sequence[Tool], instruction: str, output_key: str | None) -> None:
        self._model = model
        self._tools = tools
        # The instruction is sent with each call and never stored, so a new one applies to old threads too.
        self._preamble = [SystemMessage(instruction)] if instruction else []
        self._output_key = output_key

    async def run(self, step: Step) -> NodeResult:
        """See `Node`."""
        request = ModelRequest(self._preamble + step.checkpoint.state["messages"], self._tools)
        reply = await self._model.complete(request, step.on_text)
        message = with_unique_ids(reply.message)
        update: dict[str, Any] = {"messages": [message]}
        if self._output_key and not message.tool_calls:
            update[self._output_key] = message
        return NodeResult(update, (message,), reply.usage, reply.origin_data)
