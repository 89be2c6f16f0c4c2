"""What a tool, node or hook can ask for by annotating a parameter."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID, uuid5

from sayso import exactjson
from sayso.errors import InvalidDefinition
from sayso.reporting import Progress, Reporter


@dataclass(frozen=True, slots=True, kw_only=True)
class NodeContext:
    """The run around a node or hook. `step` is the name of the node, hook or tool at work."""

    thread_id: str = ""
    metadata: Mapping[str, Any] = field(default_factory=dict)
    step: str = ""
    reporter: Reporter = field(default_factory=Reporter, repr=False, compare=False)
    asker: Callable[..., Any] | None = field(default=None, repr=False, compare=False)

    def ask(
        self, question: str, answer_type: Any = str, *, options: Iterable[Any] | None = None, facts: Any = ()
    ) -> Any:
        """A person's answer, as `answer_type`, which is a type or a JSON schema. An async node does not await it.

        The run pauses here. Once there is an answer, the node runs again from its start, and this returns it.
        Raises `Rejected` if the person declines, and `Expired` if a rule's deadline passes.
        """
        if self.asker is None:
            raise InvalidDefinition(
                "Only a node or a hook can use ctx.ask(), since it is run again after the answer. "
                "To let a model ask, give its agent the tool ask_person."
            )
        return self.asker(question, answer_type, options, facts)

    def progress(self, message: str, *, percent: float | None = None, step: str | None = None) -> None:
        """Tell the run's readers how far the work is. It may be called from any thread."""
        step, message = (exactjson.storable(str(text)) for text in (step or self.step, message))
        self.reporter.progress(Progress(step, message, None if percent is None else float(percent)))


@dataclass(frozen=True, slots=True, kw_only=True)
class ToolContext(NodeContext):
    """The run around a tool. `idempotency_key` is the same each time that one call is repeated."""

    idempotency_key: str = ""


def idempotency_key(checkpoint_id: str, call_id: str, version: int) -> str:
    """The version is in the key: a call that is asked anew may be edited, and is then another request."""
    return str(uuid5(UUID(checkpoint_id), f"{version}:{call_id}"))
