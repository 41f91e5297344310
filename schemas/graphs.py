"""Components of small graphs."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from schemas.results import Ints


def components(nodes: int, edges: Sequence[Sequence[int]] | Ints) -> Ints:
    """A label for each node, shared by those that the edges connect."""
    ends = np.array(edges, np.int64).reshape(-1, 2).T
    graph = csr_array((np.ones(len(edges)), tuple(ends)), shape=(nodes, nodes))
    return connected_components(graph, directed=False)[1].astype(np.int64)
