"""Runs a JSON list of SQL statements on local Spark, and prints their rows as JSON lines."""

import json
import os
import sys
from pathlib import Path

from pyspark.sql import SparkSession


def main(scratch: Path) -> None:
    cores = os.cpu_count() or 1
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.memory": os.environ.get("PEER_SPARK_MEMORY", "12g"),
        "spark.driver.extraJavaOptions": "-XX:+UseParallelGC",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.local.dir": str(scratch),
        "spark.sql.warehouse.dir": str(scratch / "warehouse"),
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.shuffle.partitions": str(2 * cores),
        "spark.sql.join.preferSortMergeJoin": "false",
    }
    builder = SparkSession.builder.master(f"local[{cores}]")
    for name, value in settings.items():
        builder = builder.config(name, value)
    spark = builder.getOrCreate()
    for statement in json.load(sys.stdin):
        for row in spark.sql(statement).collect():
            print(json.dumps(list(row)))
    spark.stop()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
