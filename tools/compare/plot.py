"""Diversity against lift. A method gains something only if it lies above the temperature curve."""

from io import BytesIO
from itertools import cycle

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tools.compare.comparison import Comparison, Row
from tools.compare.evaluator import ALL
from tools.compare.intervals import Estimate

_GREY = "0.4"


@rc_context({"text.parse_math": False})
def diversity_against_lift(comparison: Comparison) -> bytes:
    figure, png = Figure(figsize=(9, 5.5), dpi=120, layout="constrained"), BytesIO()
    axes = figure.subplots()
    axes.spines[["top", "right"]].set_visible(False)
    axes.set(xlabel="diversity (dist_2)", ylabel="relevance (lift)")
    systems = comparison.of_kind("system")
    handles = [_system(axes, row, marker) for row, marker in zip(systems, cycle("osD^vP*"))]
    labels = [row.name for row in systems]
    if curve := comparison.of_kind("curve"):
        points = zip(*(_labelled(axes, row) for row in curve), strict=True)
        handles += axes.plot(*points, ".-", color=_GREY, zorder=1)
        labels.append(f"{systems[0].name}, sampled")
    for row in comparison.of_kind("reference"):
        if row.name == "references":  # Their lift is near 1, far off the scale.
            handles.append(axes.axvline(_position(row)[0].value, color="0.75", linestyle=":"))
            labels.append("the references' diversity")
        else:
            axes.plot(*_labelled(axes, row), "x", color=_GREY)
    axes.margins(0.08)
    figure.legend(handles, labels, loc="outside right upper", frameon=False)
    figure.savefig(png, format="png")
    return png.getvalue()


def _position(row: Row) -> tuple[Estimate, Estimate]:
    diversity, lift = row.figures["dist_2", ALL], row.figures["lift", ALL]
    assert diversity is not None and lift is not None
    return diversity, lift


def _system(axes: Axes, row: Row, marker: str) -> object:
    x, y = _position(row)
    return axes.errorbar(x.value, y.value, y.margin, x.margin, marker, elinewidth=0.8)


def _labelled(axes: Axes, row: Row) -> tuple[float, float]:
    x, y = (estimate.value for estimate in _position(row))
    axes.annotate(
        row.name,
        (x, y),
        (0, -18 if row.kind == "curve" else -12),
        textcoords="offset points",
        ha="center",
        size=8,
        color=_GREY,
    )
    return x, y
