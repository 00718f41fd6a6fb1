"""The two figures of a set of rules, as Plotly's plain dictionaries.

Every point's `customdata` lists the rows of the rules that it belongs to. The report filters by that.
"""

import html
import textwrap
from collections.abc import Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from apriori_spark.report import network, require_plotting
from apriori_spark.text import item_text, percent

PLOTTED_RULES = 5000
LONGEST_LABEL = 28
LONGEST_SIDE = 160
INK, FAINT, GRID = "#1c2733", "#9aa7b4", "#e8ecf0"
COLOURS = [[0, "#a9cfe0"], [0.3, "#3f8fc0"], [0.65, "#6a4c9c"], [1, "#c2255c"]]

Spec = dict[str, Any]


class Rule(NamedTuple):
    antecedent: list[str]
    consequent: list[str]
    baskets: int
    support: float
    confidence: float
    lift: float


class Figures(NamedTuple):
    """Two Plotly figures. A notebook shows both."""

    scatter: Any
    network: Any

    def show(self) -> None:
        for figure in self:
            figure.show()

    def _ipython_display_(self) -> None:
        self.show()


def rule_figures(table: pa.Table) -> Figures:
    """The figures of the rules in `table`, which come strongest first."""
    require_plotting()
    from plotly.graph_objects import Figure

    return Figures(**{name: Figure(spec) for name, spec in figure_specs(rules_of(table)).items()})


def rules_of(table: pa.Table) -> list[Rule]:
    sides = ([list(map(item_text, side)) for side in table[name].to_pylist()] for name in Rule._fields[:2])
    numbers = (table[name].to_pylist() for name in ("count", "support", "confidence", "lift"))
    return [Rule(*row) for row in zip(*sides, *numbers, strict=True)]


def figure_specs(rules: Sequence[Rule]) -> dict[str, Spec]:
    return {"scatter": _scatter(rules), "network": _network(rules)}


def _scatter(rules: Sequence[Rule]) -> Spec:
    rows = range(len(rules))[::-1]  # the strongest are drawn last, on top
    supports = [rules[row].support for row in rows]
    points = _rule_points(rules, rows, size=10 if len(rules) < 300 else 7, opacity=0.85)
    axis = {"gridcolor": GRID, "zeroline": False, "automargin": True, "tickformat": ".3~%"}
    spread = bool(rules) and max(supports) > 10 * min(supports)
    return {
        "data": [points | {"x": supports, "y": [rules[row].confidence for row in rows]}],
        "layout": _layout(rules, height=420)
        | {
            "xaxis": axis
            | {"title": {"text": "support"}}
            | ({"type": "log", "dtick": "D2"} if spread else {}),
            "yaxis": axis | {"title": {"text": "confidence"}},
        },
    }


def _network(rules: Sequence[Rule]) -> Spec:
    """A dot for each rule, with lines from its antecedent's items and arrows to its consequent's."""
    rows = network.choose_rules([rule.antecedent + rule.consequent for rule in rules])
    hidden = {"visible": False}
    layout = _layout(rules, height=network.HEIGHT + 70) | {"xaxis": hidden, "yaxis": hidden}
    if not rows:
        return {"data": [], "layout": layout}

    rows_of: dict[str, list[int]] = {}
    for row in rows:
        for item in rules[row].antecedent + rules[row].consequent:
            rows_of.setdefault(item, []).append(row)
    labels = [_shorten(item, LONGEST_LABEL) for item in rows_of]
    node = {key: number for number, key in enumerate([*rows_of, *rows])}
    edges = [(node[item], node[row]) for item, its_rows in rows_of.items() for row in its_rows]
    widths = [7 * len(label) for label in labels] + [16] * len(rows)
    places = network.place(edges, widths).round(1).tolist()

    def at(keys: Sequence[Any]) -> Spec:
        points = [(None, None) if key is None else places[node[key]] for key in keys]
        return {"type": "scatter", "x": [x for x, _ in points], "y": [y for _, y in points]}

    def reached_from_above(item: str) -> bool:
        """Its label goes on the other side, clear of the lines."""
        return sum(places[node[row]][1] - places[node[item]][1] for row in rows_of[item]) > 0

    links: list[tuple[int, int | str, int | str]] = [
        (row, item, row) for row in rows for item in rules[row].antecedent
    ]
    links += [(row, row, item) for row in rows for item in rules[row].consequent]
    arrows = at([key for _, start, end in links for key in (start, end, None)]) | {
        "mode": "lines+markers",
        "hoverinfo": "skip",
        "customdata": [[row] for row, _, _ in links for _ in range(3)],
        "line": {"color": "#c3ccd5", "width": 1.2},
        "marker": {
            "symbol": "arrow",
            "angleref": "previous",
            "standoff": 6,
            "color": FAINT,
            "size": [size for row, start, _ in links for size in (0, 10 if start == row else 0, 0)],
            "line": {"width": 0},
            "opacity": 1,
        },
    }
    items = at(list(rows_of)) | {
        "mode": "markers+text",
        "ids": list(rows_of),
        "text": list(map(_literal, labels)),
        "textposition": [f"{'bottom' if reached_from_above(item) else 'top'} center" for item in rows_of],
        "textfont": {"shadow": "0 0 3px white, 0 0 3px white, 0 0 3px white"},
        "cliponaxis": False,
        "hoverinfo": "text",
        "hovertext": [_wrapped([item]) for item in rows_of],
        "customdata": list(rows_of.values()),
        "marker": {"size": 9, "color": "white", "line": {"color": INK, "width": 1.5}},
    }
    layout["xaxis"] = hidden | {"range": [-70, network.WIDTH + 70]}
    layout["yaxis"] = hidden | {"range": [-30, network.HEIGHT + 30]}
    return {
        "data": [arrows, at(rows) | _rule_points(rules, rows, size=15, opacity=1), items],
        "layout": layout,
    }


def _rule_points(rules: Sequence[Rule], rows: Sequence[int], **marker: float) -> Spec:
    return {
        "type": "scatter",
        "mode": "markers",
        "hoverinfo": "text",  # not a template, so an item such as %{x} stays as it is
        "hovertext": [_tooltip(rules[row]) for row in rows],
        "customdata": [[row] for row in rows],
        "marker": {
            "color": [rules[row].lift for row in rows],
            "coloraxis": "coloraxis",
            "line": {"color": "white", "width": 0.5},
            **marker,
        },
    }


def _layout(rules: Sequence[Rule], height: int) -> Spec:
    lifts = [rule.lift for rule in rules] or [1]
    least, most = min(lifts), max(*lifts, min(lifts) + 0.01)
    bar = {"title": {"text": "lift"}, "thickness": 10, "outlinewidth": 0, "len": 0.8, "xpad": 4}
    return {
        "height": height,
        "margin": {"l": 10, "r": 10, "t": 24, "b": 10},
        "font": {"family": "system-ui, sans-serif", "size": 13, "color": INK},
        "plot_bgcolor": "white",
        "showlegend": False,
        "hovermode": "closest",
        "hoverlabel": {"bgcolor": "white", "bordercolor": FAINT, "font": {"color": INK}, "align": "left"},
        # Fixed ends, so that a rule keeps its colour while others are filtered out.
        "coloraxis": {"colorscale": COLOURS, "cmin": least, "cmax": most, "colorbar": bar},
    }


def _tooltip(rule: Rule) -> str:
    return (
        f"{_wrapped(rule.antecedent)}<br>→ {_wrapped(rule.consequent)}<br>"
        f"confidence {percent(rule.confidence)}, lift {rule.lift:,.2f}<br>"
        f"support {percent(rule.support)}, count {rule.baskets:,}"
    )


def _wrapped(items: Sequence[str]) -> str:
    text = _shorten(", ".join(items), LONGEST_SIDE)
    return "<br>".join(map(_literal, textwrap.wrap(text, 60) if len(text) > 60 else [text]))


def _shorten(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def _literal(text: str) -> str:
    """Plotly reads tags in its labels, and TeX between dollar signs."""
    return html.escape(text, quote=False).replace("$", "&#36;")
