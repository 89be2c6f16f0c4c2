"""A model that does as its input says, and checks each conversation as a strict provider would."""

from sayso import AssistantMessage, ModelError, ToolCall, ToolMessage, UserMessage, exactjson


def call(name, id="", /, **arguments):
    return {"name": name, "id": id, "arguments": arguments}


def script(*turns):
    """An input. Each turn is a call or a list of calls; after the last, the model repeats what it was told."""
    return exactjson.dumps([[turn] if isinstance(turn, dict) else turn for turn in turns])


def follow(messages):
    check_results(messages)
    start = max(index for index, message in enumerate(messages) if isinstance(message, UserMessage))
    request, since = messages[start].text, messages[start + 1 :]
    if not request.startswith("["):
        return f"You said: {request}"
    turns, done = exactjson.loads(request), sum(isinstance(message, AssistantMessage) for message in since)
    if done < len(turns):
        return [ToolCall(**each) for each in turns[done]]
    return exactjson.dumps([message.text for message in since if isinstance(message, ToolMessage)])


def check_results(messages):
    """Every call has exactly one result, straight after it, in call order."""
    expected = []
    for message in [*messages, UserMessage()]:
        if isinstance(message, ToolMessage):
            if not expected or expected.pop(0) != message.tool_call_id:
                raise ModelError(f"A result for {message.tool_call_id} is out of place.")
        elif expected:
            raise ModelError(f"No result for {expected}.")
        elif isinstance(message, AssistantMessage):
            expected = [each.id for each in message.tool_calls]
