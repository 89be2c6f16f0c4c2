"""`ctx.ask` in a node. The node stops at a question that has no answer yet, and runs again from its start once it has.

An answer goes only to the very question that was shown: a question is known by all that its card shows, and by how
often the node has asked the same before. One that asks something else the second time gets a new card.
"""

import hashlib
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from sayso import exactjson
from sayso.config import new_id
from sayso.errors import InvalidArguments
from sayso.feedback import ToolFeedback
from sayso.graph.checkpoints import Pause
from sayso.graph.definition import Step
from sayso.questions import Question


class Unanswered(BaseException):
    """Ends a node's attempt. It is no `Exception`, so that a node's own `except Exception` lets it pass."""


class Asker:
    """The questions of one attempt at a node."""

    def __init__(self, step: Step) -> None:
        self.unanswered: list[ToolFeedback] = []
        self._step = step
        self._times_asked: Counter[str] = Counter()

    def ask(self, text: str, answer_type: Any, options: Iterable[Any] | None, facts: Any) -> Any:
        """See `NodeContext.ask`."""
        question = Question.of(text, answer_type, options, facts)
        digest = _digest(question.card)
        while True:
            self._times_asked[digest] += 1
            call_id = f"question-{digest}-{self._times_asked[digest]}"
            decided = self._step.turn.feedback_on(call_id)
            if decided is None:
                self.unanswered.append(replace(question.card, id=call_id))
                raise Unanswered
            try:
                return question.read(decided)
            except InvalidArguments as fault:
                question = question.again(decided, fault)

    async def pause(self) -> Pause:
        """Put the unanswered questions to a person. A checkpoint has one pause, so later ones join the first."""
        step, earlier = self._step, self._step.turn.pause
        pause = earlier or Pause(new_id(), step.context.step)
        asked = [replace(card, interruption_id=pause.id) for card in self.unanswered]
        pause = pause.with_calls(asked)
        if earlier:
            await step.journal.ask_anew(step.checkpoint, asked)
        else:
            await step.journal.pause(step.checkpoint, pause)
        return pause


def _digest(card: ToolFeedback) -> str:
    content = exactjson.dumps(exactjson.plain([card.arguments, card.response_schema, card.facts]), sort_keys=True)
    return hashlib.sha256(content.encode()).hexdigest()[:16]
