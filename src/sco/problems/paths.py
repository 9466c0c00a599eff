"""Routes through a directed network."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sco import _checks
from sco._checks import Array
from sco.problems.domains import Domain
from sco.problems.losses import Linear
from sco.problems.network import NegativeCycle, Network


@dataclass(frozen=True, eq=False, repr=False)
class Paths(Domain):
    """Unit flows from `source` to `target`, along the links `edges[j]` = (from, to).

    Nodes are any integers. w[j] is the flow on link j, so a route is a vector of 0s and 1s, and its
    length under the delays z is ⟨w, z⟩. A cost may be negative, but a cycle's total may not.
    `reach` and `diameter` are bounds over routes without cycles, among which is every minimiser.
    """

    edges: Any
    source: int
    target: int
    _network: Network = field(init=False)

    def __post_init__(self) -> None:
        edges = _as_edges(self.edges)
        nodes, links = np.unique(edges, return_inverse=True)
        ends = [_node_number(name, getattr(self, name), nodes) for name in ("source", "target")]
        if self.source == self.target:
            raise ValueError(f"source and target must differ, but both are {self.source}")
        network = Network(links.reshape(-1, 2), *ends)
        if not network.links.size:
            raise ValueError(
                f"the domain is empty: no route leads from {self.source} to {self.target}"
            )
        vars(self).update(edges=edges, _network=network)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.edges, self.source, self.target)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Paths) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def __repr__(self) -> str:
        return f"Paths({len(self.edges)} links, source={self.source}, target={self.target})"

    def route(self, w: ArrayLike) -> list[int]:
        """The nodes of the route w, from source to target. Of a mix of routes, it gives the
        likeliest for a traveller who picks each next link in proportion to its flow."""
        flow = self._vector("w", w)
        if not self.holds(flow, 1e-6):
            raise ValueError(f"w is not a unit flow from {self.source} to {self.target}")
        flow, tails = np.maximum(flow, 1e-300), self._network.tails
        surprises = np.log(np.bincount(tails, flow)[tails]) - np.log(flow)
        onward = dict(self.edges[self.linear_minimizer(surprises) > 0].tolist())
        nodes = [int(self.source)]
        while nodes[-1] in onward:
            nodes.append(onward[nodes[-1]])
        return nodes

    def support(self, direction: ArrayLike) -> float:
        vector = self._vector("direction", direction)
        try:
            return float(vector @ self.linear_minimizer(-vector))
        except NegativeCycle:
            return math.inf

    def check_dim(self, dim: int) -> None:
        if dim != len(self.edges):
            raise ValueError(f"the network has {len(self.edges)} links, but w has {dim} entries")

    def check_objective(self, loss: object, penalty: object) -> None:
        if not isinstance(loss, Linear) or penalty is not None:
            found = penalty if isinstance(loss, Linear) else loss
            raise ValueError(f"Paths does not go with {found!r}; it needs Linear() and no penalty")

    def reach(self, dim: int, p: float = 2) -> float:
        return float(self._network.most_links ** (1 / p))

    def diameter(self, dim: int, p: float = 2) -> float:
        return float(min(2 * self._network.most_links, self._network.links.size) ** (1 / p))

    def holds(self, w: Array, tol: float) -> bool:
        error = max(self._network.imbalance(w), -float(w.min()))
        return error <= tol * max(1.0, float(w.max()))

    def cheapest(self, costs: Array) -> Array:
        return self._network.shortest_routes(costs)

    def _key(self) -> tuple[Any, ...]:
        return self.edges.tobytes(), self.source, self.target


def _as_edges(value: ArrayLike) -> Array:
    given = np.asarray(value)
    if given.ndim != 2 or given.shape[1] != 2 or not given.size:
        raise ValueError(f"edges must have a row (from, to) per link, but has shape {given.shape}")
    if given.dtype.kind not in "iuf":
        raise TypeError(f"edges must hold the nodes' numbers, not {given.dtype}")
    with np.errstate(invalid="ignore"):
        edges = given.astype(np.int64, order="C")
    if (faulty := (edges != given).any(axis=1)).any():
        link = int(faulty.argmax())
        raise ValueError(
            f"nodes must be 64-bit integers, but link {link} is {given[link].tolist()}"
        )
    return _checks.read_only(edges)


def _node_number(name: str, node: Any, nodes: Array) -> int:
    found = np.flatnonzero(nodes == _checks.integer(name, node, -(2**63)))
    if not found.size:
        raise ValueError(f"the domain is empty: no link touches the {name}, {node}")
    return int(found[0])
