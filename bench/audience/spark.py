"""Runs a JSON list of SQL statements on local Spark, and prints the columns that they return as one JSON object."""

import json
import os
import sys
from pathlib import Path

from pyspark.sql import SparkSession


def main(script: Path, cores: int, memory: str) -> None:
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    scratch = script.parent / "spark"
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.memory": memory,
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
    counts: dict[str, int] = {}
    for statement in json.loads(script.read_text()):
        for row in spark.sql(statement).collect():
            counts.update(row.asDict())
    print(json.dumps(counts))
    spark.stop()


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3])
