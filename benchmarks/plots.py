"""Two pictures: every ratio beside its target, and each level's time by the number of threads."""

from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

COLOURS = {"yes": "#2a7f62", "NO": "#c8402f"}
UNJUDGED = "#8a8f98"


def ratios(sections: dict[str, Any], path: Path) -> None:
    """Every bar is the peer's figure over ours, so further right is better."""
    shown = {
        name: rows
        for name, section in sections.items()
        if (rows := [row for row in section["rows"] if row["ratio"] and row["goal"] and row["unit"] == "x"])
    }
    if not shown:
        return
    heights = [len(rows) + 3 for rows in shown.values()]
    figure = Figure(figsize=(12, 0.2 * sum(heights) + 0.8), layout="constrained")
    panels = figure.subplots(len(shown), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
    for axes, (name, rows) in zip(panels, shown.items(), strict=True):
        for place, row in enumerate(rows):
            ratio, goal = (row[key] ** (-1 if row["at_most"] else 1) for key in ("ratio", "goal"))
            colour = COLOURS.get(row["met"], UNJUDGED)
            axes.plot([1, ratio], [place, place], color=colour, linewidth=3, solid_capstyle="butt")
            axes.plot(ratio, place, ">" if row["bound"] else "o", color=colour)
            axes.plot(goal, place, "k|", markersize=10)
        labels = [f"{row['work']}; {row['interface']}; {row['input']}; vs {row['peer']}" for row in rows]
        axes.set_yticks(range(len(rows)), labels, fontsize=7)
        axes.set(xscale="log", ylim=(len(rows), -1), title=name)
        axes.xaxis.set_major_formatter("{x:g}")
        axes.grid(axis="x", alpha=0.3)
    panels[-1].set_xlabel("The peer's figure over ours.  | target,  ▶ at least")
    figure.savefig(path, dpi=110)


def levels(runs: list[dict[str, Any]], path: Path) -> None:
    panel = itemgetter("input", "engine")
    groups = [(key, list(group)) for key, group in groupby(sorted(runs, key=panel), panel)]
    rows = -(-len(groups) // 2)
    figure = Figure(figsize=(10, 3.2 * rows), layout="constrained")
    for place, ((name, engine), group) in enumerate(groups, 1):
        axes = figure.add_subplot(rows, 2, place)
        for run in group:
            lengths = range(1, len(run["seconds"]) + 1)
            axes.plot(lengths, run["seconds"], "o-", label=f"{run['threads']}: {sum(run['seconds']):.2f} s")
        axes.set(xlabel="Level", ylabel="Seconds", xticks=lengths, ylim=(0, None))
        axes.set_title(f"{name}, {engine} engine", fontsize=10)
        axes.legend(title="Threads")
    figure.savefig(path, dpi=110)
