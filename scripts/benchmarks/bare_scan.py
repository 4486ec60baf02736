"""The least that any miner in PySpark must do: bring every basket to Python.

As a process, python bare_scan.py PARQUET, it starts Spark as the command line does.
"""

import sys
from collections.abc import Iterable, Iterator

import pyarrow as pa
from pyspark.sql import DataFrame

from assoc_spark.job.session import SparkOptions, spark_session


def bare_scan(baskets: DataFrame) -> int:
    def count(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        yield pa.record_batch({"rows": [sum(batch.num_rows for batch in batches)]})

    return sum(rows for [rows] in baskets.mapInArrow(count, "rows long").collect())


if __name__ == "__main__":
    with spark_session(SparkOptions(), "bare scan") as spark:
        print(bare_scan(spark.read.parquet(sys.argv[1])))
