"""Plots of clusters and outliers."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pm4py_casenotion.clusters.decomposition import Decomposition
from pm4py_casenotion.clusters.descriptions import format_attribute_value
from pm4py_casenotion.clusters.features.aggregation import pluralize_noun
from pm4py_casenotion.clusters.features.object_table import SHARE_MEASURES
from pm4py_casenotion.clusters.model import Clusters
from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.plotting.drawing import style
from pm4py_casenotion.plotting.drawing.plot import Plot
from pm4py_casenotion.plotting.drawing.style import (
    BLUE,
    FULL_WIDTH,
    GRAY,
    HALF_WIDTH,
    ORANGE,
    SMALL_FONT_SIZE,
    apply_plot_style,
    draw_text,
)
from pm4py_casenotion.plotting.drawing.text import truncate_text, wrap_text
from pm4py_casenotion.plotting.network import (
    MAX_CLUSTER_COUNT,
    format_truncation_note,
    get_cluster_color,
    plot_network,
)

_MAX_ATTRIBUTE_COUNT = 15
_MAX_DIFFERENCE_COUNT = 5
_MAX_TREE_ROW_COUNT = 24
_DESCRIPTIVE_ATTRIBUTE_WEIGHT = 0.1


def shorten_description(description: str, max_length: int) -> str:
    """Return the leading traits of `description` that fit in `max_length`, at least one.

    >>> shorten_description("mostly 'Pay; late' (95%); slower (5 d); fewer events (3 each)", 40)
    "mostly 'Pay; late' (95%); slower (5 d)"
    """
    ends = [end.end() for end in re.finditer(r"[)'](?=; )|$", description)]
    return description[: max(end for end in ends if end <= max(max_length, ends[0]))]


@dataclass(frozen=True)
class ClusterPlots:
    """The plots of a `Clusters` model.

    >>> import pm4py_casenotion as cn
    >>> cn.discover_clusters(cn.sample_log("invoices")).plot.profile(2).title
    'The profile of cluster 2'
    """

    _model: Clusters

    def __repr__(self) -> str:
        return "<Plots: network, profiles, profile, silhouettes, outlier, tree>"

    def network(self) -> Plot:
        """Plot the similarity network. A large network is aggregated by cluster."""
        self._require_clusters()
        return plot_network(self._model)

    @apply_plot_style
    def profiles(self) -> Plot:
        """Plot a table of the clusters' most discriminative attributes."""
        model, sizes = self._model, self._get_largest_sizes()
        typical_values = self._get_typical_values(model.profiles).unstack().loc[sizes.index]
        names = self._select_discriminative_attributes(sizes)
        label_width, header_height, row_height = 220, 30, 16
        column_width = min((FULL_WIDTH - label_width) / len(sizes), 140)
        figure, axes = style.create_canvas(FULL_WIDTH, header_height + row_height * len(names) + 2)
        for index, (cluster, size) in enumerate(sizes.items()):
            x = label_width + column_width * (index + 0.5)
            heading = f"Cluster {cluster}" if column_width > 56 else f"No. {cluster}"
            draw_text(axes, x, 8, heading, "center", weight="bold")
            style.draw_note(axes, x, 20, f"({size:,})", "center")
        for row_index, name in enumerate(names):
            y, values = header_height + row_height * (row_index + 0.5), typical_values[name]
            draw_text(axes, label_width - 6, y, truncate_text(name, label_width - 8), "right")
            intensities = (values.abs() / (values.abs().max() or 1)).fillna(0)
            for index, (value, intensity) in enumerate(zip(values, intensities, strict=True)):
                x = label_width + column_width * index
                color = style.SEQUENTIAL_COLORMAP(float(intensity))
                style.draw_bar(axes, x, y, column_width - 1, row_height - 1, color)
                text = truncate_text(
                    self._format_value(value, name), column_width + 2, SMALL_FONT_SIZE
                )
                draw_text(axes, x + column_width / 2, y, text, "center", size=SMALL_FONT_SIZE)
        return Plot(
            figure,
            "What sets the clusters apart",
            "Each cluster's size, and the attributes that differ most. A percentage is the "
            "members' average share of events or days, and any other value their median. "
            f"Darker is higher within a row.{format_truncation_note(model)}",
        )

    @apply_plot_style
    def profile(self, cluster: int = 1) -> Plot:
        """Plot the means of `cluster` with 95% intervals, relative to each attribute's maximum."""
        self._model.members(cluster)  # raises for an unknown cluster
        attributes = self._select_discriminative_attributes(self._get_largest_sizes())
        rows = self._model.profiles.loc[cluster].loc[attributes]
        figure, (axes,) = style.create_chart(FULL_WIDTH, 45 + 16 * len(rows))
        positions, mean = np.arange(len(rows)), rows["relative_mean"]
        margin = (rows["relative_high"] - mean).fillna(0).abs()
        axes.barh(positions, mean, 0.65, xerr=margin, color=style.SKY_BLUE, ecolor=style.TEXT_COLOR)
        labels = [
            f"{truncate_text(name, 200)} ({self._format_value(value, name)})"
            for name, value in rows["mean"].items()
        ]
        axes.set_yticks(positions, labels)
        axes.set(xlabel="Share of the highest value that anyone has", ylim=(len(rows) - 0.4, -0.6))
        style.format_percent_axis(axes.xaxis)
        caption = "A bar is the cluster's average, and the line on it the 95% interval."
        return Plot(figure, f"The profile of cluster {cluster}", caption)

    @apply_plot_style
    def silhouettes(self) -> Plot:
        """Plot the silhouette distribution of each cluster."""
        model, sizes = self._model, self._get_largest_sizes()
        if len(sizes) < 2:
            raise CaseNotionError("A silhouette compares clusters, and there is only one.")
        figure, (axes,) = style.create_chart(FULL_WIDTH, 170)
        quantiles = np.linspace(0, 1, 40)
        for index, cluster in enumerate(sizes.index):
            values = model.silhouettes[model.labels == cluster].fillna(0).quantile(1 - quantiles)
            axes.fill_between(
                index - 0.45 + 0.9 * quantiles, values, color=get_cluster_color(cluster), lw=0
            )
        axes.axhline(0, color=GRAY, lw=0.8)
        axes.axhline(model.silhouette, color=style.TEXT_COLOR, ls="--", lw=1)
        axes.set_xticks(range(len(sizes)), [str(cluster) for cluster in sizes.index])
        axes.set(xlabel="Cluster, from its best-fitting member to its worst", ylabel="Silhouette")
        axes.set_ylim(top=1)
        return Plot(
            figure,
            "How well the members fit their cluster",
            "Near 1, a member is much closer to its own cluster than to any other. Near 0 it lies "
            "between two, and below 0 it is closer to another. The dashed line is the average, "
            f"{model.silhouette:.2f}.{format_truncation_note(model)}",
        )

    @apply_plot_style
    def outlier(self, name: Any = None) -> Plot:
        """Plot the object `name` against its cluster's median; by default the top outlier."""
        model = self._model
        if name is None and model.outliers.empty:
            raise CaseNotionError(
                f"`name` is required, because no {model.objects.noun} is an outlier."
            )
        name = model.outliers.index[0] if name is None else model.objects.resolve_name(name)
        table, details = model.compare(name), model.outlier_details
        reason_attributes = details["attribute"][details.index == name]
        weight = model.attributes["weight"].clip(_DESCRIPTIVE_ATTRIBUTE_WEIGHT, 1)
        top_attributes = (
            (table["difference"].abs() * weight).dropna().nlargest(3 * _MAX_DIFFERENCE_COUNT).index
        )
        # Compare with the median, which is the value that the caption reports as typical.
        pairs = table[["value", "median"]].T.astype(float)
        distinct_attributes = [
            attribute
            for attribute in top_attributes
            if len({self._format_value(value, attribute) for value in pairs[attribute]}) > 1
        ]
        names = list(dict.fromkeys([*reason_attributes, *(distinct_attributes or top_attributes)]))[
            :_MAX_DIFFERENCE_COUNT
        ]
        figure, axes = style.create_canvas(HALF_WIDTH, 20 + 35 * len(names))
        cluster = model.labels.loc[name]
        peer_label = f"Typical in cluster {cluster}" if cluster > 0 else "Typical"
        pairs = pairs[names]
        scales, is_share = (
            pairs.abs().max(),
            pairs.columns.isin(model.objects.get_attribute_names(*SHARE_MEASURES)),
        )
        scales[is_share] = scales[is_share].max()
        legend_colors = {f"This {truncate_text(model.objects.noun, 70)}": ORANGE, peer_label: GRAY}
        style.draw_legend(
            axes, 3, 7, {text: {"color": color, "lw": 6} for text, color in legend_colors.items()}
        )
        for row_index, attribute in enumerate(names):
            y, pair = 26 + 35 * row_index, pairs[attribute]
            draw_text(axes, 0, y, truncate_text(attribute, HALF_WIDTH))
            lengths = (pair.abs() / (scales[attribute] or 1)).fillna(0) * (HALF_WIDTH - 70)
            for dy, value, length, color in zip(
                (10, 19), pair, lengths, legend_colors.values(), strict=True
            ):
                style.draw_bar(axes, 0, y + dy, max(length, 0.5), 7, color)
                text = self._format_value(value, attribute)
                draw_text(axes, length + 4, y + dy, text, size=SMALL_FONT_SIZE)
        reason = model.outliers["reason"].get(name, "It is not an outlier")
        title = f"{truncate_text(model.objects.noun, 70).capitalize()} {truncate_text(name, 150)}"
        return Plot(figure, f"{title} beside its peers", f"{reason}.")

    @apply_plot_style
    def tree(self, decomposition: Decomposition | None = None) -> Plot:
        """Plot the hierarchy of clusters and subclusters.

        :param decomposition: a result of `decompose`; by default one with its default options.
        """
        self._require_clusters()
        if not isinstance(decomposition, Decomposition | None):
            raise CaseNotionError(
                "`decomposition` must be a result of decompose() or None, got "
                f"{type(decomposition).__name__}."
            )
        full_tree = (decomposition or self._model.decompose()).tree
        # A subcluster is smaller than its parent, so the largest rows always form a tree.
        largest_paths = full_tree["size"].nlargest(_MAX_TREE_ROW_COUNT).index
        tree = full_tree[full_tree.index.isin(largest_paths)]
        figure, axes = style.create_canvas(FULL_WIDTH, 25 * len(tree))
        row_y = {path: 12 + 25 * index for index, path in enumerate(tree.index)}
        for row in tree.itertuples():
            x, y = 14 * (row.depth - 1), row_y[row.Index]
            if row.parent:
                corner = [x - 11, x - 11, x - 3], [row_y[row.parent] + 7, y, y]
                axes.plot(*corner, color=GRAY, lw=0.8)
            draw_text(axes, x, y, row.Index, weight="bold" if row.depth == 1 else "normal")
            length = 70 * row.size / tree["size"].max()
            style.draw_bar(axes, 90, y, length, 10, BLUE if row.depth == 1 else style.SKY_BLUE)
            draw_text(axes, 93 + length, y, f"{row.size:,}", size=SMALL_FONT_SIZE)
            lines = wrap_text(
                shorten_description(row.description, 175), FULL_WIDTH - 205, 2, SMALL_FONT_SIZE
            )
            for index, line in enumerate(lines):
                draw_text(
                    axes, 205, y + 10 * index - 5 * (len(lines) - 1), line, size=SMALL_FONT_SIZE
                )
        truncation_note = ""
        if len(tree) < len(full_tree):
            truncation_note = f" These are the largest {len(tree)} of {len(full_tree)}."
        return Plot(
            figure,
            "Clusters within clusters",
            "Each cluster is split again for as long as its parts are distinct. A bar counts "
            f"{pluralize_noun(self._model.objects.noun)}, and the text compares a part with its "
            f"siblings.{truncation_note}",
        )

    def _require_clusters(self) -> None:
        if self._model.clusters.empty:
            raise CaseNotionError("The model has no cluster to draw.")

    def _get_largest_sizes(self) -> pd.Series:
        """Return the sizes of the clusters that are drawn."""
        self._require_clusters()
        return self._model.clusters["size"].head(MAX_CLUSTER_COUNT)

    def _get_typical_values(self, profile: pd.DataFrame) -> pd.Series:
        """Return means for shares and medians for skewed attributes, as the descriptions do."""
        is_share = profile.index.get_level_values(-1).isin(
            self._model.objects.get_attribute_names(*SHARE_MEASURES)
        )
        return profile["mean"].where(is_share, profile["median"])

    def _format_value(self, value: float, attribute: str) -> str:
        text = format_attribute_value(
            value, self._model.objects.attributes.loc[attribute, "measure"]
        )
        return text.replace("under ", "<").replace("unknown", "–")

    def _select_discriminative_attributes(self, sizes: pd.Series) -> list[str]:
        """Return the attributes whose means differ most between clusters, in table order."""
        model = self._model
        relative_means = (
            model.profiles["relative_mean"].unstack().loc[sizes.index, model.table.columns]
        )
        # Descriptive attributes have zero weight in `scaled`; give them a small one here.
        means = relative_means * _DESCRIPTIVE_ATTRIBUTE_WEIGHT
        weighted_attributes = [
            name for name in model.scaled if model.attributes.loc[name, "weight"] > 0
        ]
        means[weighted_attributes] = model.scaled[weighted_attributes].groupby(model.labels).mean()
        spread = means.max() - means.min() if len(sizes) > 1 else means.iloc[0].abs()
        top_spreads = spread.fillna(0).nlargest(_MAX_ATTRIBUTE_COUNT)
        top_spreads = top_spreads[top_spreads > 0] if top_spreads.any() else top_spreads
        return [name for name in model.table.columns if name in top_spreads.index]
