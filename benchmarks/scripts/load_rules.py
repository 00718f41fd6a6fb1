"""The floor under a report: load the rules of RUN, and import the plotting library."""

import sys

import plotly.graph_objects  # noqa: F401

from apriori_spark import load

print(len(load(sys.argv[1]).rules().to_arrow()))
