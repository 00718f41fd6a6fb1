"""From what people have to batches of baskets.

A format turns files or a frame into a `Table`: a sample of its head, and a way to read its rows.
`deciding` picks a layout from the sample, on the driver. The layout turns rows into baskets.
"""

from apriori_spark.inputs.dispatch import describe
from apriori_spark.inputs.source import BasketFiles, Source, read_baskets

__all__ = ["BasketFiles", "Source", "describe", "read_baskets"]
