"""Shortest routes under many costs: for a small network, one search over as many copies of it."""

import numpy as np

from sco._checks import Array
from sco.problems.matrices import csr
from sco.problems.norms import row_norms

# From this many arcs on, a search is long enough to be worth a call of its own.
_LARGE = 2000


class NegativeCycle(ValueError):
    """A flow can go round it without end."""


class Network:
    """Links (from, to) between the nodes 0, 1, ... `links` are those between source and target.

    SciPy takes one arc between two nodes, so a link that repeats another becomes two arcs through
    a node of its own, the second of them free.
    """

    def __init__(self, edges: Array, source: int, target: int) -> None:
        self.tails, self.heads, self.source, self.target = *edges.T, source, target
        self.nodes = int(edges.max()) + 1
        useful = self._reached(self.tails, self.heads, source)
        useful &= self._reached(self.heads, self.tails, target)
        self.links = np.flatnonzero(useful[self.tails] & useful[self.heads] & useful[source])
        self.most_links = int(useful.sum()) - 1

        tails, heads = edges[self.links].T
        repeats = np.ones(tails.size, bool)
        repeats[np.unique(tails * self.nodes + heads, return_index=True)[1]] = False
        middles = self.nodes + np.arange(repeats.sum())
        ends, heads[repeats] = heads[repeats], middles
        tails, heads = np.append(tails, middles), np.append(heads, ends)
        order = np.lexsort((heads, tails))
        self._size, self._from, self._to = self.nodes + middles.size, tails[order], heads[order]
        # Each arc's link. A free arc has the number after the last.
        self._link = np.append(self.links, np.full(middles.size, len(edges)))[order]
        self._starts = np.searchsorted(self._from, np.arange(self._size + 1)).astype(np.int32)
        self._ends, self._keys = self._to.astype(np.int32), self._from * self._size + self._to

    def imbalance(self, flow: Array) -> float:
        """The largest flow that is lost or gained at a node, or that runs on a useless link."""
        surplus = np.bincount(self.heads, flow, self.nodes)
        surplus -= np.bincount(self.tails, flow, self.nodes)
        surplus[[self.source, self.target]] += (1, -1)
        return float(np.abs(np.append(surplus, np.delete(flow, self.links))).max())

    def shortest_routes(self, costs: Array) -> Array:
        """For each row of costs, the 0s and 1s of a shortest route, whatever the other rows are."""
        routes = np.zeros((len(costs), costs.shape[1] + 1))
        routes[:, :-1] = costs
        lengths = routes.take(self._link, axis=1)
        # Exact rescaling, after which no sum overflows.
        lengths *= np.ldexp(1.0, -np.frexp(row_norms(lengths, np.inf))[1].clip(-1000))[:, None]
        if lengths.min() < 0:
            lengths = self._levelled(lengths)
        routes[:] = 0
        if self._link.size < _LARGE:
            routes[:, self._link] = self._search_copies(lengths)
        else:
            for route, row in zip(routes, lengths, strict=True):
                route[self._link[self._search(row)]] = 1
        return np.ascontiguousarray(routes[:, :-1])

    def _search(self, lengths: Array) -> Array:
        """The arcs of one shortest route."""
        from scipy.sparse.csgraph import dijkstra

        graph = csr(lengths, self._ends, self._starts, self._size)
        before = dijkstra(graph, indices=[self.source], return_predecessors=True)[1]
        keys, node = [], self.target
        while node != self.source:
            head, node = node, before.item(node)
            keys.append(node * self._size + head)
        return np.searchsorted(self._keys, keys)

    def _search_copies(self, lengths: Array) -> Array:
        """For each row, which arcs lie on the shortest route that has the fewest."""
        count, size = len(lengths), self._size
        offsets, root = size * np.arange(count)[:, None], count * size
        tails, heads = offsets + self._from, offsets + self._to
        before = self._predecessors(lengths, tails, heads, offsets + self.source)
        on_route, nodes = np.zeros(root, bool), offsets.ravel() + self.target
        while nodes.size:
            on_route[nodes] = True
            nodes = before[nodes]
            nodes = nodes[nodes != root]
        return np.asarray(on_route[heads] & (before[heads] == tails))

    def _predecessors(self, lengths: Array, tails: Array, heads: Array, sources: Array) -> Array:
        """The tree of shortest routes from a last node, the root, that leads to every source."""
        from scipy.sparse.csgraph import breadth_first_order, dijkstra

        count, arcs = lengths.shape
        root = count * self._size
        starts = arcs * np.arange(count)[:, None] + self._starts[:-1]
        starts = np.append(starts, (count * arcs, count * (arcs + 1))).astype(np.int32)
        ends = np.append(heads, sources).astype(np.int32)
        graph = csr(np.append(lengths, np.zeros(count)), ends, starts, root + 1)
        distances = dijkstra(graph, indices=root)
        # How Dijkstra's method breaks ties may depend on the other copies. A breadth-first search
        # does not, and arcs that lie on no shortest route are hidden from it.
        ends[:-count][(distances[tails] + lengths > distances[heads]).ravel()] = root
        return np.asarray(breadth_first_order(graph, root)[1])

    def _levelled(self, lengths: Array) -> Array:
        """Lengths of at least 0 with the same shortest routes, by Johnson's potentials.

        SciPy's Bellman–Ford method makes a pass per node; this one stops when nothing changes.
        """
        order = np.argsort(self._to)
        nodes, starts = np.unique(self._to[order], return_index=True)
        tails, incoming = self._from[order], lengths[:, order]
        potentials = np.zeros((len(lengths), self._size))
        deepest = np.minimum(lengths, 0).sum(axis=1, keepdims=True) - 1
        for _ in range(self._size):
            old = potentials[:, nodes]
            new = np.minimum.reduceat(potentials[:, tails] + incoming, starts, axis=1)
            # The margin keeps rounding from making a cycle of length 0 negative.
            falls = new < old - 1e-15 * (1 - old)
            if not falls.any():
                return np.maximum(lengths + potentials[:, self._from] - potentials[:, self._to], 0)
            if (new < deepest).any():
                break
            potentials[:, nodes] = np.where(falls, new, old)
        raise NegativeCycle("the cost is unbounded below: a cycle of links has a negative total")

    def _reached(self, tails: Array, heads: Array, start: int) -> Array:
        from scipy.sparse import csr_array
        from scipy.sparse.csgraph import breadth_first_order

        pairs = tails.astype(np.int32), heads.astype(np.int32)
        graph = csr_array((np.ones(tails.size), pairs), shape=(self.nodes, self.nodes))
        reached = np.zeros(self.nodes, bool)
        reached[breadth_first_order(graph, start, return_predecessors=False)] = True
        return reached
