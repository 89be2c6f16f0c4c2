"""A graph's shape, with the graphs inside it: as data for a drawing, and as Mermaid text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from sayso.graph.checkpoints import (
    CLOSED,
    DECISION_NODE,
    END,
    EXPLANATION_NODE,
    HOOK_PREFIX,
    JOIN,
    MODEL_NODE,
    START,
    TOOL_NODE,
)
from sayso.graph.children import ChildNode
from sayso.graph.definition import Graph

_LABELS = {
    START: "start",
    JOIN: "join",
    CLOSED: "closed",
    END: "end",
    MODEL_NODE: "model",
    TOOL_NODE: "tools",
    DECISION_NODE: "review",
    EXPLANATION_NODE: "explain",
}

ArrowKind = Literal["always", "conditional", "call"]


@dataclass(frozen=True, slots=True)
class Box:
    """A node or, if it is a `group`, an agent with boxes of its own.

    `trail` leads to it from the top: each node that holds a child, or the child's name if it is a tool, then its own.
    """

    id: str
    trail: tuple[str, ...]
    label: str
    parent: str | None
    is_group: bool = False
    gated: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Arrow:
    """Joins two boxes that are not groups. `step` is the trail of the node that it leaves, and then its target."""

    source: str
    target: str
    kind: ArrowKind
    step: tuple[str, ...]


@dataclass
class Diagram:
    """A group's box comes before those in it."""

    boxes: list[Box] = field(default_factory=list)
    arrows: list[Arrow] = field(default_factory=list)

    @classmethod
    def of(cls, graph: Graph) -> "Diagram":
        """A conditional edge that does not say where it leads is drawn to every node that it could."""
        diagram = cls()
        diagram._draw(graph, (), None)
        return diagram

    def _draw(self, graph: Graph, trail: tuple[str, ...], parent: str | None) -> tuple[str, str]:
        """Gives the boxes by which the graph is entered and left."""
        ends = {name: self._node(graph, name, trail, parent) for name in (START, *graph.nodes, END)}
        for name, edge in graph.edges.items():
            targets = edge.targets or [each for each in (*graph.nodes, END) if each != name]
            kind: ArrowKind = "conditional" if edge.choose else "always"
            self.arrows += [
                Arrow(ends[name][1], ends[to][0], kind, (*trail, name, to)) for to in dict.fromkeys(targets)
            ]
        for child in graph.children.values() if TOOL_NODE in ends else ():
            entry, _ = self._group(child, (*trail, child.name), parent)
            self.arrows.append(Arrow(ends[TOOL_NODE][0], entry, "call", (*trail, TOOL_NODE, child.name)))
        return ends[START][0], ends[END][0]

    def _node(self, graph: Graph, name: str, trail: tuple[str, ...], parent: str | None) -> tuple[str, str]:
        if isinstance(node := graph.nodes.get(name), ChildNode):
            return self._group(node.graph, (*trail, name), parent)
        gated = tuple(sorted(graph.gated)) if name == TOOL_NODE else ()
        self.boxes.append(box := Box(f"n{len(self.boxes)}", (*trail, name), label(name), parent, gated=gated))
        return box.id, box.id

    def _group(self, graph: Graph, trail: tuple[str, ...], parent: str | None) -> tuple[str, str]:
        self.boxes.append(box := Box(f"n{len(self.boxes)}", trail, trail[-1], parent, is_group=True))
        return self._draw(graph, trail, box.id)

    def mermaid(self) -> str:
        """A flowchart."""
        spelt = {"always": "-->", "conditional": "-.->", "call": "-. calls .->"}
        arrows = [f"  {arrow.source} {spelt[arrow.kind]} {arrow.target}" for arrow in self.arrows]
        return "\n".join(["flowchart TD", *self._mermaid_boxes(None, "  "), *arrows, ""])

    def _mermaid_boxes(self, parent: str | None, indent: str) -> Iterator[str]:
        for box in (each for each in self.boxes if each.parent == parent):
            text = _escaped(f"{box.label} (gated: {', '.join(box.gated)})" if box.gated else box.label)
            if box.is_group:
                yield f'{indent}subgraph {box.id}["{text}"]'
                yield from self._mermaid_boxes(box.id, f"{indent}  ")
                yield f"{indent}end"
            else:
                yield (
                    f'{indent}{box.id}(["{text}"])' if box.trail[-1] in (START, END) else f'{indent}{box.id}["{text}"]'
                )


def label(node: str) -> str:
    """A node's name for people."""
    return _LABELS.get(node) or node.removeprefix(HOOK_PREFIX)


def _escaped(text: str) -> str:
    """Mermaid reads quotes, markup and Markdown in a label, and `#number;` as that character."""
    return re.sub(r"[^\w .,:()-]", lambda found: f"#{ord(found[0])};", text)
