"""Works out, from a graph's edges, which branches of a fan-out can run and how far each goes before the join."""

from collections.abc import Iterable, Mapping, Sequence

from sayso.graph.checkpoints import END, START

Targets = Mapping[str, Sequence[str] | None]
"""Where each node's edge may lead. It is `None` for a conditional edge that does not say."""


class Routes:
    """A node that several branches lead to runs once, when they have all come."""

    def __init__(self, targets: Targets) -> None:
        self._unknown = {node for node, each in targets.items() if each is None}
        known = {node: [to for to in each or () if to != END] for node, each in targets.items()}
        roots = _roots(known)
        self._order = _reach(known, roots)
        # An edge to a node that every way here has passed is a loop. Followed, it would put all branches behind all.
        self._forward = {
            node: [to for to in each if node in _reach(known, roots, avoiding=to)] for node, each in known.items()
        }

    def branches(self, nodes: Sequence[str], *, after_join: bool) -> dict[str, frozenset[str]]:
        """Those of `nodes` that can start now, each with the nodes that it may run by itself."""
        ahead = {node: frozenset(_reach(self._forward, [node])) for node in nodes}
        own = {node: ahead[node].difference(*(ahead[other] for other in nodes if other != node)) for node in nodes}
        ready = [node for node in nodes if own[node]] or [min(nodes, key=self._order.index)]
        # A branch with an edge that does not say where it leads may come to any node that the others have next.
        roaming = [node for node in ready if own[node] & self._unknown]
        if roaming and after_join:
            ready = roaming
        return {node: frozenset([node]) if set(roaming) - {node} else own[node] | {node} for node in ready}


def _roots(edges: Mapping[str, Sequence[str]]) -> list[str]:
    """`START`, and a first node for each part of the graph that only an unknown edge leads to."""
    led_to = {to for each in edges.values() for to in each}
    roots = [START]
    for node in sorted(edges, key=lambda node: node in led_to):
        if node not in _reach(edges, roots):
            roots.append(node)
    return roots


def _reach(edges: Mapping[str, Sequence[str]], starts: Iterable[str], avoiding: str | None = None) -> list[str]:
    """The nodes that can be reached, nearest first."""
    found = [start for start in starts if start != avoiding]
    seen = {*found, avoiding}
    for node in found:
        new = [to for to in edges.get(node, ()) if to not in seen]
        seen.update(new)
        found += new
    return found
