"""Registration of the built-in clusterer."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

from annotated_types import Ge, Gt

from pm4py_casenotion.core.hookspecs import Variant, hookimpl
from pm4py_casenotion.core.options import validate_call_options

if TYPE_CHECKING:
    import pandas as pd

    from pm4py_casenotion.clusters.network.communities import Communities

DEFAULT_VARIANT = "lrnet"


@validate_call_options
def lrnet(
    table: pd.DataFrame,
    *,
    radius: Annotated[float, Gt(0)] | None = None,
    reduction: Annotated[float, Gt(0)] = 1.0,
    min_neighbours: Annotated[int, Ge(1)] = 1,
    max_neighbours: Annotated[int, Ge(1)] | None = None,
    max_nodes: Annotated[int, Ge(2)] = 20_000,
    louvain_neighbours: Annotated[int, Ge(1)] | None = None,
    merge_duplicates: bool = True,
    merge_communities: bool = True,
    random_state: Annotated[int, Ge(0)] = 0,
) -> Communities:
    """Build the LRNet nearest-neighbour network of the objects and detect its communities.

    :param radius: the maximum scaled distance between neighbours; unlimited by default.
    :param reduction: the factor on each object's number of neighbours.
    :param min_neighbours: the minimum number of neighbours per object.
    :param max_neighbours: the maximum number of neighbours per object. By default there is no
        limit up to 8 million edges.
    :param max_nodes: the maximum number of nodes, unless a radius is set. Beyond it, dense regions
        are sampled, and each omitted object starts in the community of a close node.
    :param louvain_neighbours: the number of neighbours per object that Louvain uses; fewer resolve
        smaller clusters. By default all, or 10 when refining over 2,000 users or vendors.
    :param merge_duplicates: represent identical objects by one node.
    :param merge_communities: merge communities that are not statistically distinct, and split
        those with distinct parts. Otherwise the clusters are Louvain's communities.
    :param random_state: the seed for Louvain and for node sampling.
    """
    from pm4py_casenotion.clusters.network.communities import detect_communities

    return detect_communities(
        table.to_numpy(dtype=float),
        radius=radius,
        reduction=reduction,
        min_neighbors=min_neighbours,
        max_neighbors=max_neighbours,
        max_nodes=max_nodes,
        louvain_neighbors=louvain_neighbours,
        merge_duplicates=merge_duplicates,
        merge_communities=merge_communities,
        random_state=random_state,
    )


@hookimpl
def casenotion_clusterers() -> Iterator[Variant]:
    yield Variant(DEFAULT_VARIANT, lrnet)
