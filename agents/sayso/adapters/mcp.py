"""An MCP server's tools, for a `ReactAgent`. They are gated like any others, by the agent's hooks and the rules."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from sayso import blocking, exactjson
from sayso.adapters import extra
from sayso.attachments import Attachment
from sayso.contexts import ToolContext
from sayso.errors import InvalidDefinition, InvalidRequest
from sayso.feedback import Execution, ExecutionStatus
from sayso.mcp.config import read_entry
from sayso.tools import Tool, succeeded

with extra("mcp", "mcp"):
    from sayso.mcp.schema_signature import SchemaSignature
    from sayso.mcp.upstream import Upstream

__all__ = ["mcp_tools"]


def mcp_tools(config: Mapping[str, Any]) -> list[Tool]:
    """The tools of one `mcpServers` entry, such as `{"command": "python", "args": ["shop.py"]}`.

    The server is started now, and kept running for as long as this process. Raises `InvalidDefinition` if it fails to.
    """
    entry = read_entry(config, os.environ, "The entry given to mcp_tools")
    upstream = Upstream(entry.label, entry)
    keeping_up = blocking.start(upstream.work())
    try:
        blocking.run(upstream.until_tried())
        if not upstream.is_up:
            raise InvalidDefinition(f'The MCP server "{upstream.name}" did not start. {upstream.fault}')
        return [McpTool(upstream, name) for name in upstream.tools]
    except BaseException:
        keeping_up.cancel()
        raise


class McpTool(Tool):
    """It follows its server's definition, so a call that was approved under an older schema is asked anew."""

    def __init__(self, upstream: Upstream, mcp_name: str) -> None:
        def call() -> None:
            raise InvalidDefinition(f'"{mcp_name}" is the tool of an MCP server, and runs only as an agent calls it.')

        # Models take fewer names than MCP does. The upstream has a timeout of its own.
        super().__init__(call, name=re.sub(r"[^\w-]", "_", mcp_name, flags=re.ASCII)[:64], timeout_seconds=None)
        self._upstream = upstream
        self._mcp_name = mcp_name
        self.signature = self._schema_signature = SchemaSignature({})
        self._follow_definition()
        upstream.changes.subscribe(lambda event: self._follow_definition())

    def _follow_definition(self) -> None:
        if definition := self._upstream.tools.get(self._mcp_name):
            self.description = definition.get("description") or definition.get("title", "")
            self.schema = self._schema_signature.schema = definition["inputSchema"]

    async def run(self, arguments: Mapping[str, Any], context: ToolContext) -> Execution:
        """Call the server once. The images and files in its result become attachments."""
        outcome = await blocking.aside(self._upstream.call(self._mcp_name, dict(arguments)))
        if outcome.status == "SUCCEEDED" and outcome.reply:
            return succeeded([outcome.output, *given] if (given := _attachments(outcome.reply)) else outcome.output)
        return Execution(ExecutionStatus(outcome.status), exactjson.storable(outcome.output))


def _attachments(reply: Mapping[str, Any]) -> list[Attachment]:
    found = []
    for block in reply["result"].get("content") or ():
        inner = block["resource"] if block["type"] == "resource" else block
        if encoded := inner.get("data") or inner.get("blob"):
            # The tool has succeeded whatever it sent, and the text names each block.
            with suppress(InvalidRequest):
                found.append(Attachment.from_base64(encoded, inner.get("uri") or "", inner.get("mimeType")))
    return found
