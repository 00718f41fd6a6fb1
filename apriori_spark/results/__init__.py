"""What users get back: itemsets, rules and recommendations, and the saved run that keeps them."""

from apriori_spark.results.itemsets import Itemsets
from apriori_spark.results.rules import Rules

__all__ = ["Itemsets", "Rules"]
