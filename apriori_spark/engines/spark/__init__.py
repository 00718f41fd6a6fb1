"""The Spark engine. Beside `ml.py`, only this package imports PySpark."""
