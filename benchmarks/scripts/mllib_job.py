"""The least that MLlib needs to go from a file to Parquet: FILE SUPPORT OUTPUT."""

import sys

from pyspark.ml.fpm import FPGrowth
from pyspark.sql import SparkSession
from pyspark.sql import functions as F

path, support, output = sys.argv[1:]
spark = SparkSession.builder.config("spark.ui.enabled", "false").getOrCreate()
baskets = spark.read.text(path).select(F.split("value", " ").alias("items"))
FPGrowth(minSupport=float(support)).fit(baskets).freqItemsets.write.parquet(output)
