"""The sections on layers, and on the samples' projections."""

import functools
from collections.abc import Iterator

from jsig.report import projection_plots
from jsig.report.blocks import Block, Figure, Text, figure, table
from jsig.report.findings import Findings
from jsig.results import layers


def worth(found: Findings) -> Iterator[Block]:
    if not (result := found.result).layers:
        return
    yield from (table(*own) for own in layers.tables(result).items())
    caption = "Of two layers that tell the same, neither is missed while the other stays."
    yield figure(caption, projection_plots.layers, result, rows=len(result.layers) + 2)
    yield from map(Text, layers.on_fewest(result))


def projections(found: Findings) -> Iterator[Block]:
    if (result := found.validated) is not None and result._components is not None:
        caption = (
            "PLS scores of held-out samples. Those of training samples would separate even noise."
        )
        yield figure(caption, projection_plots.component_scores, result)
    if (cohort := found.cohort) is None:
        return
    for layer in cohort.layers or [None]:
        for by in ["outcome", *["batch"] * (cohort.batch is not None)]:
            caption = f"Principal components of {layer or 'all features'}, by {by}."
            draw = functools.partial(projection_plots.pca, cohort, by=by, layer=layer)
            yield Figure(caption, "pca", draw, 0)
