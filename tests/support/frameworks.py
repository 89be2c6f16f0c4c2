"""One agent in each framework: a scripted model asks for a refund, and then repeats what it was told.

`run()` gives that text or, where the run has paused, a function that resumes from the saved state.
"""

import asyncio
from uuid import uuid4

import agents
import pydantic_ai
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call
from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import Command
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

from sayso.adapters import openai_agents
from sayso.adapters.langchain import SaysoMiddleware
from sayso.adapters.pydantic_ai import SaysoGate

ASKED = {"order": "A", "amount": 100}
GATED = {"refund": "Money leaves the company"}

# Or the SDK would send traces to its maker.
agents.set_tracing_disabled(True)


class Echo(BaseChatModel):
    arguments: dict
    _llm_type = "echo"

    def bind_tools(self, tools, **options):
        return self

    def _generate(self, messages, *others, **options):
        asking = AIMessage("", tool_calls=[{"name": "refund", "args": self.arguments, "id": "call_1"}])
        said = AIMessage(messages[-1].content) if isinstance(messages[-1], ToolMessage) else asking
        return ChatResult(generations=[ChatGeneration(message=said)])


class LangChain:
    def __init__(self, refund, thread, arguments=ASKED, gated=GATED, **options):
        self.graph = self.build(Echo(arguments=arguments), refund, SaysoMiddleware(gated, **options))
        self.config = {"configurable": {"thread_id": thread}}

    def build(self, model, refund, gate):
        return create_agent(model, [refund], middleware=[gate], checkpointer=InMemorySaver())

    def invoke(self, given, config):
        return self.graph.invoke(given, config)

    def run(self):
        return self.read(self.invoke({"messages": [("user", "Refund me")]}, self.config))

    def read(self, result):
        if "__interrupt__" not in result:
            return result["messages"][-1].content
        saved = self.graph.get_state(self.config).config
        return lambda: self.read(self.invoke(Command(resume="approve"), saved))


class AsyncLangChain(LangChain):
    def invoke(self, given, config):
        return asyncio.run(self.graph.ainvoke(given, config))


class LangGraph(LangChain):
    def build(self, model, refund, gate):
        graph = StateGraph(MessagesState)
        for name in ("ask", "answer"):
            graph.add_node(name, lambda state: {"messages": model.invoke(state["messages"])})
        graph.add_node("tools", ToolNode([refund], wrap_tool_call=gate.wrap_tool_call))
        graph.add_edge(START, "ask").add_edge("ask", "tools").add_edge("tools", "answer")
        return graph.compile(checkpointer=InMemorySaver())


class OpenAIAgents:
    def __init__(self, refund, thread, arguments=ASKED, gated=GATED, **options):
        def reply(call):
            if (last := call.input[-1]).get("type") == "function_call_output":
                return [assistant_message(last["output"])]
            # A saved run has no id of its own in this SDK, so the adapter knows it again by its call's.
            return [function_call("refund", arguments, call_id=str(uuid4()) if options.get("pause") else "call_1")]

        tool = refund if isinstance(refund, agents.FunctionTool) else agents.function_tool(refund)
        agent = agents.Agent("support", model=ScriptedModel([ModelStep.respond(reply)] * 9), tools=[tool])
        self.agent = openai_agents.gate(agent, gated, thread_id=thread, **options)

    def run(self, given="Refund me"):
        result = asyncio.run(agents.Runner.run(self.agent, given))
        if not result.interruptions:
            return result.final_output
        saved = result.to_state().to_string()

        def resume():
            state = asyncio.run(agents.RunState.from_string(self.agent, saved))
            for each in state.get_interruptions():
                state.approve(each)
            return self.run(state)

        return resume


class PydanticAI:
    def __init__(self, refund, thread, arguments=ASKED, gated=GATED, **options):
        def reply(messages, info):
            last = messages[-1].parts[-1]
            if last.part_kind == "user-prompt":
                return ModelResponse([ToolCallPart("refund", arguments, "call_1")])
            return ModelResponse([TextPart(str(last.content))])

        self.thread = thread
        self.agent = pydantic_ai.Agent(
            FunctionModel(reply),
            tools=[refund],
            output_type=[str, pydantic_ai.DeferredToolRequests],
            capabilities=[SaysoGate(gated, **options)],
        )

    def run(self, prompt="Refund me", **options):
        result = asyncio.run(self.agent.run(prompt, conversation_id=self.thread, **options))
        if isinstance(result.output, str):
            return result.output
        saved = result.all_messages_json()
        answers = pydantic_ai.DeferredToolResults(
            approvals={each.tool_call_id: True for each in result.output.approvals}
        )
        history = pydantic_ai.ModelMessagesTypeAdapter.validate_json
        return lambda: self.run(None, message_history=history(saved), deferred_tool_results=answers)


FRAMEWORKS = [LangChain, AsyncLangChain, LangGraph, OpenAIAgents, PydanticAI]
