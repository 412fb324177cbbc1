"""`spark.read.format("colfeed")`. Spark finds it by this package's name and `DefaultSource`."""

from pyspark_colfeed.source import ColfeedSource as DefaultSource

__all__ = ["DefaultSource"]
