"""The report: one HTML page that holds its own data, styles and scripts."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from apriori_spark import text
from apriori_spark.mining.stats import RunStats
from apriori_spark.report import facts
from apriori_spark.report.figures import figure_specs, rules_of
from apriori_spark.report.tables import columns_of
from apriori_spark.settings import MiningOptions, RuleOptions

SIGNATURE = '<meta name="generator" content="apriori-spark">'
DATA_BYTES = 4_000_000  # with Plotly's 5 MB, a page stays under 10 MB
TOP_ROWS = 15


@dataclass(frozen=True)
class Report:
    """What the page tells. Each table holds the best rows of a result, best first."""

    name: str
    stats: RunStats
    mining: MiningOptions
    rule_options: RuleOptions
    items: pa.Table
    itemsets: pa.Table
    total_itemsets: int
    rules: pa.Table
    total_rules: int
    ranked_by: str
    meanings: Mapping[str, str]
    notes: Sequence[str] = ()


def render(report: Report) -> str:
    from jinja2 import Environment, PackageLoader, StrictUndefined
    from plotly.offline import get_plotlyjs

    rules = report.rules
    while len(data := _script_data(rules, report.ranked_by)) > DATA_BYTES:  # very long item names
        rules = rules.slice(0, int(0.9 * len(rules) * DATA_BYTES / len(data)))

    loader = PackageLoader("apriori_spark.report", "assets")
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"counted": text.counted, "percent": text.percent, "printable": text.printable}
    return environment.get_template("page.html").render(
        signature=SIGNATURE,
        report=report,
        facts=facts,
        items=_ranking(report.items),
        itemsets=_ranking(report.itemsets),
        shown_rules=len(rules),
        measures=rules.column_names[2:],
        data=data,
        plotly=get_plotlyjs() if len(rules) else "",
    )


def _ranking(table: pa.Table) -> list[tuple[str, str, float]]:
    """Rows of label, count and support."""
    labels, counts = columns_of(table)[:2]
    return list(zip(labels.cells, counts.cells, table["support"].to_pylist(), strict=True))


def _script_data(table: pa.Table, ranked_by: str) -> str:
    """JSON that is safe inside a script element."""
    rules = rules_of(table)
    columns: dict[str, list[Any]] = {
        "antecedent": [rule.antecedent for rule in rules],
        "consequent": [rule.consequent for rule in rules],
    }
    for name in table.column_names[2:]:
        columns[name] = [_finite(value) for value in table[name].to_pylist()]
    data = {"columns": columns, "rankedBy": ranked_by, "figures": figure_specs(rules)}
    return json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")


def _finite(value: float) -> float | str:
    """JSON has no infinity, but JavaScript's `Number` reads it from text."""
    return value if math.isfinite(value) else json.dumps(value)
