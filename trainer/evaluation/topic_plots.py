"""Pictures of the topics. They label topics by number, since no font covers every script."""

from io import BytesIO

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from trainer.features.topics import Topics


def plot_topics(topics: Topics) -> dict[str, bytes]:
    """PNGs by name."""
    plots = {"silhouette_by_count": _by_count, "silhouette_diagram": _diagram, "map": _map}
    images = {}
    for name, plot in plots.items():
        figure, image = Figure(figsize=(6, 5), dpi=110, layout="constrained"), BytesIO()
        axes = figure.subplots()
        axes.spines[["top", "right"]].set_visible(False)
        plot(axes, topics)
        figure.savefig(image, format="png")
        images[name] = image.getvalue()
    return images


def _colours(topics: np.ndarray | int) -> np.ndarray:
    """The ten strong colours first, then their pale twins."""
    return colormaps["tab20"](topics * 2 % 20 + topics // 10 % 2)


def _by_count(axes: Axes, topics: Topics) -> None:
    counts, silhouettes = topics.tried_counts, topics.tried_silhouettes
    axes.plot(counts, silhouettes, "o-")
    axes.plot(counts[silhouettes.argmax()], silhouettes.max(), "*", markersize=16, label="chosen")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.set(title="Silhouette against k", xlabel="topics (k)", ylabel="mean silhouette")
    axes.legend()


def _diagram(axes: Axes, topics: Topics) -> None:
    gap, top, ticks = len(topics.shown_topics) / 150, 0.0, {}
    for topic in np.unique(topics.shown_topics):
        values = np.sort(topics.shown_silhouettes[topics.shown_topics == topic])[::-1]
        edges = top + np.arange(len(values) + 1)
        axes.stairs(values, edges, orientation="horizontal", fill=True, color=_colours(topic))
        ticks[str(topic)] = edges.mean()
        top = edges[-1] + gap
    axes.axvline(topics.shown_silhouettes.mean(), color="black", linestyle="--", label="mean")
    axes.set_yticks(list(ticks.values()), list(ticks), fontsize=min(9, 220 / len(ticks)))
    axes.set(title="Silhouette of each reply", xlabel="silhouette", ylabel="topic", ylim=(top, 0))
    axes.legend()


def _map(axes: Axes, topics: Topics) -> None:
    positions, labels = topics.shown_positions, topics.shown_topics
    area = np.clip(20_000 / len(labels), 7, 200)
    axes.scatter(*positions.T, s=area, c=_colours(labels), alpha=0.7, linewidths=0)
    for topic in np.unique(labels):
        box = {"boxstyle": "circle,pad=0.2", "facecolor": "white", "edgecolor": _colours(topic)}
        middle = np.median(positions[labels == topic], axis=0)
        axes.text(*middle, str(topic), ha="center", va="center", fontsize=8, bbox=box)
    axes.set(title="Replies on the centres' two principal axes", xticks=[], yticks=[])
