"""Runs a JSON list of SQL statements on ClickHouse, inside this process, and prints their rows as JSON lines."""

import json
import os
import sys

import chdb


def main(database: str) -> None:
    connection = chdb.connect(database)
    connection.query("SET output_format_json_quote_64bit_integers = 0, session_timezone = 'UTC'")
    for statement in json.load(sys.stdin):
        sys.stdout.buffer.write(connection.query(statement, "JSONCompactEachRow").bytes())
    sys.stdout.flush()
    # A server would not stop after each query, so ClickHouse is not charged for an orderly end.
    os._exit(0)


if __name__ == "__main__":
    main(sys.argv[1])
