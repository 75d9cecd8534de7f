"""One look for every figure: colour-blind safe, a fixed colour a model, intervals drawn."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import pandas as pd
import seaborn as sns
from matplotlib import pyplot as plt
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Paul Tol's muted and vibrant schemes. Labels name every mark too, so colour never stands alone.
BLUE, ORANGE, GREY = "#0077BB", "#EE7733", "#888888"
_FAMILIES = {
    "#CC3311": ("PUP", "ColdPUP", "EARP-M"),
    ORANGE: ("PUP-", "EARP-U"),
    BLUE: ("BPR-MF", "PMF"),
    "#332288": ("EASE", "BiasedMF"),
    "#33BBEE": ("ItemKNN", "LLORMA"),
    "#009988": ("FM", "OwnFavourites"),
    "#117733": ("DeepFM", "cPMF"),
    "#999933": ("PaDQ", "CoMF"),
    "#AA4499": ("GC-MC", "EARP-E"),
    "#882255": ("NGCF",),
    "#CC6677": ("LightGCN",),
    "#44AA99": ("RP3beta",),
    "#000000": ("PriceBlend",),
    GREY: ("ItemPop", "UserMean", "ItemMean"),
}
_COLOURS = {model: colour for colour, models in _FAMILIES.items() for model in models}


def colour_of(label: object, otherwise: str = "#444444") -> str:
    """The colour of the model that the label starts with."""
    return _COLOURS.get(str(label).replace(",", " ").split(" ")[0], otherwise)


def use_style() -> None:
    overrides = {
        "figure.constrained_layout.use": True,
        "figure.dpi": 80,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "legend.frameon": False,
        "text.parse_math": False,  # a category may be called "$5 to $10"
    }
    sns.set_theme(style="ticks", palette=[BLUE, ORANGE, "#009988", "#CC3311", "#33BBEE"], font_scale=0.9, rc=overrides)
    pd.set_option("display.precision", 4, "display.max_colwidth", 120, "display.max_rows", 80)


def panels(count: int = 1, height: float = 3.4, width: float = 4.4, **options: bool) -> tuple[Figure, list[Axes]]:
    figure, axes = plt.subplots(1, count, figsize=(1.4 + width * count, height), squeeze=False, **options)  # type: ignore[call-overload]
    return figure, list(axes[0])


def log_scale(axis: Axes) -> None:
    """A logarithmic x axis with plain numbers, since mathematical text is switched off."""
    axis.set_xscale("log")
    lowest, highest = axis.dataLim.intervalx
    if highest < 30 * lowest:  # too short a range for two powers of ten
        axis.xaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 3, 5)))
    axis.xaxis.set_major_formatter("{x:,g}")
    axis.xaxis.set_minor_formatter(ticker.NullFormatter())


def dots(
    intervals: Mapping[str, pd.DataFrame], measure: str, zero: bool = False, same_scale: bool = True
) -> tuple[Figure, pd.DataFrame]:
    """A panel for each table of mean, low and high, with a dot and an interval for each row.

    A `paper` column is marked with crosses. Returns the figure and its numbers.
    """
    labels = list(dict.fromkeys(label for table in intervals.values() for label in table.index))
    width = 4.4 if len(intervals) < 3 else 3.0
    figure, axes = panels(len(intervals), 1.5 + 0.28 * len(labels), width, sharey=True, sharex=same_scale)
    for axis, (title, table) in zip(axes, intervals.items(), strict=True):
        for label, row in table.iterrows():
            height, colour = labels.index(label), colour_of(label)
            axis.plot([row["low"], row["high"]], [height, height], color=colour, linewidth=2)
            axis.plot(row["mean"], height, "o", color=colour)
        if "paper" in table:
            axis.plot(table["paper"], [labels.index(label) for label in table.index], "kx", label="in the paper")
            figure.legend(loc="outside upper right")
        if zero:
            axis.axvline(0, color="0.3", linewidth=0.8)
        axis.set(title=title, xlabel=f"{measure}, 95% interval", ylim=(len(labels) - 0.5, -0.5))
        axis.set_yticks(range(len(labels)), labels)
        axis.locator_params(axis="x", nbins=5)
        axis.grid(axis="y", color="0.92")
    return figure, pd.concat(intervals, names=["panel", "label"])


def curves(axis: Axes, intervals: Mapping[str, pd.DataFrame], xlabel: str, ylabel: str) -> pd.DataFrame:
    """A line and a band for each table of mean, low and high, over its index. Returns the numbers."""
    for number, (label, table) in enumerate(intervals.items()):
        colour = colour_of(label, f"C{number}")
        colour = f"C{number - 1}" if colour in (line.get_color() for line in axis.lines) else colour
        axis.plot(table.index, table["mean"], marker="osD^v"[number % 5], markersize=4, color=colour, label=label)
        axis.fill_between(table.index, table["low"], table["high"], color=colour, alpha=0.15, linewidth=0)
    axis.set(xlabel=xlabel, ylabel=ylabel)
    if len(intervals) > 1:
        axis.legend()
    return pd.concat(intervals, names=["line", xlabel])


def histograms(samples: Mapping[str, pd.Series], xlabel: str, unit: str = "users") -> tuple[Figure, pd.DataFrame]:
    """The first sample filled, the others as outlines, on shared bins. Returns the figure and the counts."""
    figure, (axis,) = panels(width=5.5)
    _, edges = pd.cut(pd.concat(samples), 30, retbins=True)
    counts = {}
    for number, (label, values) in enumerate(samples.items()):
        look = {"histtype": "step", "linewidth": 1.8} if number else {"alpha": 0.6}
        counts[label] = axis.hist(values, edges, label=label, color=f"C{number}", **look)[0]
    axis.set(xlabel=xlabel, ylabel=unit)
    axis.legend()
    return figure, pd.DataFrame(counts, pd.Index(edges[:-1], name="bin from"))


def graph(adjacency: pd.DataFrame, columns: Sequence[Sequence[str]]) -> None:
    """Draw a small graph, with each group of nodes in a column."""
    _, (axis,) = panels(height=2.8, width=5.5)
    place = {name: (x, -(y + 0.5) / len(names)) for x, names in enumerate(columns) for y, name in enumerate(names)}
    for one, other in combinations(place, 2):
        if adjacency.loc[one, other]:
            axis.plot(*zip(place[one], place[other], strict=True), color="0.5")
    for name, (x, y) in place.items():
        box = {"boxstyle": "round,pad=0.4", "facecolor": "white", "edgecolor": f"C{x}", "linewidth": 2}
        axis.text(x, y, name, ha="center", va="center", bbox=box)
    axis.set(xlim=(-0.3, len(columns) - 0.7), ylim=(-1, 0))
    axis.set_axis_off()
    plt.show()


def heatmap(axis: Axes, table: pd.DataFrame, measure: str, centred: bool = False) -> None:
    shortened = table.rename(index=lambda name: name if len(str(name)) <= 24 else f"{name[:23]}…")
    look = {"cmap": "RdBu_r", "center": 0} if centred else {"cmap": "Blues", "vmin": 0, "linewidths": 0.5}
    sns.heatmap(shortened, ax=axis, cbar_kws={"label": measure}, **look)
    axis.tick_params(labelsize=8, labelrotation=0)
