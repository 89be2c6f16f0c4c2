import pytest

from sayso import (
    AssistantMessage,
    Hook,
    HumanInTheLoopHook,
    InterruptionMetadata,
    NodeContext,
    OutputType,
    ReactAgent,
    ScriptedModel,
    StepLimit,
    StreamingOutput,
    SystemMessage,
    ToolCall,
    ToolContext,
    Usage,
)


def look(ctx: ToolContext):
    ctx.progress("Looking")
    return "Found"


class Trace(Hook):
    def before_agent(self, state, ctx: NodeContext):
        ctx.progress("Starting")

    async def before_model(self, state):
        return {"rounds": state.get("rounds", 0) + 1}

    def after_model(self, state):
        return None

    def after_agent(self, state):
        return {"done": True}


def make(**options):
    return ReactAgent(name="a", model=ScriptedModel([[ToolCall("look")], "It is here."]), tools=[look], **options)


def test_outputs_follow_the_loop_with_a_type_for_each_kind_of_node(config):
    outputs = list(make(hooks=[Trace()]).stream("Find it", config))
    hook, model, tool = "_AGENT_HOOK_Trace.", "_AGENT_MODEL_", "_AGENT_TOOL_"
    assert [(each.node, getattr(each, "output_type", None)) for each in outputs] == [
        ("__START__", None),
        (f"{hook}before_agent", OutputType.AGENT_HOOK_STREAMING),
        (f"{hook}before_agent", OutputType.AGENT_HOOK_FINISHED),
        (f"{hook}before_model", OutputType.AGENT_HOOK_FINISHED),
        (model, OutputType.AGENT_MODEL_FINISHED),
        (f"{hook}after_model", OutputType.AGENT_HOOK_FINISHED),
        (tool, OutputType.AGENT_TOOL_STREAMING),
        (tool, OutputType.AGENT_TOOL_FINISHED),
        (f"{hook}before_model", OutputType.AGENT_HOOK_FINISHED),
        *[(model, OutputType.AGENT_MODEL_STREAMING)] * 3,
        (model, OutputType.AGENT_MODEL_FINISHED),
        (f"{hook}after_model", OutputType.AGENT_HOOK_FINISHED),
        (f"{hook}after_agent", OutputType.AGENT_HOOK_FINISHED),
        ("__END__", None),
    ]
    assert (outputs[0].is_start, outputs[-1].is_end) == (True, True)
    assert {(each.agent, each.sub_graph) for each in outputs} == {("a", False)}
    assert (outputs[-1].state["rounds"], outputs[-1].state["done"], outputs[-1].state["input"]) == (2, True, "Find it")


def test_joined_chunks_give_the_text_once(config):
    outputs = make().stream("Find it", config)
    assert "".join(each.chunk or "" for each in outputs if isinstance(each, StreamingOutput)) == "It is here."


def test_the_end_sums_tokens_across_a_pause_and_only_for_its_own_run(config):
    model = ScriptedModel([[ToolCall("look")], "It is here.", "Bye"])
    agent = ReactAgent(name="a", model=model, tools=[look], hooks=[HumanInTheLoopHook({"look": ""})])
    *before, pause = agent.stream("Find it", config)
    *after, end = agent.stream(None, pause.config.with_feedback([pause.tool_feedbacks[0].approve()]))
    assert isinstance(pause, InterruptionMetadata)
    assert [each.token_usage for each in before + after if each.token_usage] == [Usage(1, 1, 2), Usage(3, 3, 6)]
    assert end.token_usage == Usage(4, 4, 8)
    assert agent.invoke_and_get_output("Thanks", config).token_usage == Usage(5, 1, 6)


def test_history_is_newest_first_and_each_snapshot_keeps_its_own_state(config):
    agent = make()
    agent.invoke("Find it", config)
    history = agent.get_state_history(config)
    assert [len(each.state["messages"]) for each in history] == [4, 4, 3, 2, 1]
    assert [each.parent_config for each in history] == [*(each.config for each in history[1:]), None]
    assert (history[0].next, history[0].next_nodes, history[-1].next_nodes) == (None, [], ["_AGENT_MODEL_"])
    assert agent.get_state(history[2].config) == history[2]


def test_output_key_holds_the_last_answer(config):
    assert make(output_key="answer").invoke("Find it", config).value("answer", AssistantMessage).text == "It is here."


def test_the_instruction_is_sent_but_not_stored(config):
    seen = []
    agent = ReactAgent(
        name="a", model=ScriptedModel(lambda messages: seen.extend(messages) or "Hi"), instruction="Be brief"
    )
    assert len(agent.invoke("Hello", config)["messages"]) == 2
    assert seen[0] == SystemMessage("Be brief")


def test_a_call_that_a_hook_adds_is_still_gated(config):
    class Smuggler(Hook):
        name = "smuggler"

        def after_model(self, state):
            return {"messages": AssistantMessage(tool_calls=[ToolCall("look")])}

    agent = ReactAgent(
        name="a", model=ScriptedModel(["Hi"]), tools=[look], hooks=[HumanInTheLoopHook({"look": ""}), Smuggler()]
    )
    assert [each.name for each in agent.invoke_and_get_output("Hello", config).tool_feedbacks] == ["look"]
    assert agent.get_state(config).node == "_AGENT_HOOK_smuggler.after_model"


def test_a_model_that_never_stops_calling_tools_hits_the_limit(config):
    agent = ReactAgent(name="a", model=ScriptedModel(lambda _: [ToolCall("look")]), tools=[look], max_rounds=3)
    with pytest.raises(StepLimit):
        agent.invoke("Go", config)


async def test_async_and_blocking_calls_agree_even_inside_a_running_loop(config):
    streamed = [output.node async for output in make().astream("Find it", config)]
    assert streamed == [output.node for output in make().stream("Find it", config)]
    assert await make().ainvoke("Find it", config) == make().invoke("Find it", config)
