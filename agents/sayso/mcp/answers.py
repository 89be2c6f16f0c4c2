"""What an MCP client is answered, for each state of its call. The model reads these, so each says what to do."""

from typing import Any

from mcp import MCPError

from sayso.errors import NotFound, SaysoError
from sayso.mcp.outcomes import error_result
from sayso.mcp.wire import Standing
from sayso.react.ask_person import ask_person

WAIT = "sayso_wait"
WAIT_TOOL = {
    "name": WAIT,
    "title": "Wait for a call that a person is reviewing",
    "description": (
        "A person may have to approve a call to this server's tools. If a call is answered with an id and "
        '"still waiting", call this with that id. It waits again, and then gives the result of that call.'
    ),
    "inputSchema": {
        "type": "object",
        "properties": {"id": {"type": "string", "description": "The id that the call was answered with"}},
        "required": ["id"],
    },
    # Not read-only: an approved call runs during the wait.
    "annotations": {"readOnlyHint": False, "idempotentHint": True},
}
ASK_TOOL = {
    "name": ask_person.name,
    "title": "Ask a person",
    "description": ask_person.description,
    "inputSchema": ask_person.schema,
    "annotations": {"readOnlyHint": True},
}

_UNFINISHED = {
    "WAITING": "This call has not run yet: it is still waiting for a human reviewer.",
    "APPROVED": "This call is approved and has not run yet: it is still waiting for its tool, which is not available.",
    "RUNNING": "This call was approved and has started: it is still waiting for the tool to finish.",
}


def to(call: Standing, *, has_output_schema: bool = False) -> dict[str, Any]:
    """The result for a call as it stands. Raises `MCPError` if that is what its server answered."""
    go_on = f'call {WAIT} with {{"id": "{call.id}"}}'
    if call.reply:
        return _passed_on(call.reply, call.edit_note)
    match call.state:
        case "SUCCEEDED":
            return {"content": [{"type": "text", "text": call.text}], **_about(call, None)}
        case "ANSWERED":
            # A client refuses a success that does not fit the tool's output schema, and its model would hear nothing.
            answered = {"content": [{"type": "text", "text": call.text}], "isError": has_output_schema}
            return answered | _about(call, "ANSWERED")
        case "FAILED":
            return error_result(call.text) | _about(call, None)
        case "REFUSED":
            return error_result(call.text) | _about(call, "REJECTED")
        case "UNKNOWN":
            text = f"{call.text} A person has been asked to find out. To learn what they find, {go_on}."
            return error_result(text) | _about(call, "UNKNOWN")
    text = f"{_UNFINISHED[call.state]} To get its result, {go_on}. Do not say that it is done, or do it in another way."
    return error_result(text) | _about(call, "PENDING")


def _about(call: Standing, status: str | None) -> dict[str, Any]:
    meta = {"sayso/interruptionId": str(call.id)}
    if status:
        meta["sayso/status"] = status
    return {"_meta": meta}


def _passed_on(reply: dict[str, Any], edit_note: str | None) -> dict[str, Any]:
    if error := reply.get("error"):
        message = f"{edit_note}\n\n{error['message']}" if edit_note else error["message"]
        raise MCPError(error["code"], message, error.get("data"))
    result: dict[str, Any] = reply["result"]
    if not edit_note:
        return result
    content = [{"type": "text", "text": edit_note}, *result.get("content", ())]
    if "structuredContent" in result:
        # Claude Code gives its model the structured content in place of every text block, but keeps other blocks.
        note = {"uri": "sayso://edit", "mimeType": "text/plain", "text": edit_note}
        content.append({"type": "resource", "resource": note})
    return result | {"content": content}


def to_refusal(error: SaysoError) -> dict[str, Any]:
    """For a request that Sayso could not act on. An earlier one for the same call may have got further."""
    advice = ""
    if error.retryable and not isinstance(error, NotFound):
        advice = " Make the same request again later: it will not run twice."
    return error_result(f"Nothing was run by this request. {error}{advice}")
