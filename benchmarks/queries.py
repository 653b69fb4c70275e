"""Runs the queries of queries.sql on a warehouse: queries.py FOLDER

It prints each query's processor time, and the rows of its plan's largest step as a share of all calls.
"""

import json
import re
import sys
import time
from pathlib import Path

from warehouse import Warehouse


def read_queries():
    text = Path(__file__).with_suffix(".sql").read_text(encoding="utf-8")
    return dict(re.findall(r"\n\n-- (.+)\n([^;]+);", text))


def explained(query):
    # EXPLAIN cannot show a PIVOT that finds its own columns.
    return "explain (analyze, format json) " + query.replace(" using max(", " in ('') using max(")


def most_rows(explanation):
    """The largest number of rows that a step of a plan gave."""
    ((_, plan),) = explanation
    return max(step["intermediate_rows"] for step in steps(json.loads(plan)["operator"]))


def steps(operators):
    for operator in operators:
        yield operator
        yield from steps(operator.get("children", []))


def count_calls(wh):
    return wh.sql("select sum(n_samples * n_variants)::bigint from datasets").item()


if __name__ == "__main__":
    warehouse = Warehouse(sys.argv[1])
    n_calls = count_calls(warehouse)
    for name, sql in read_queries().items():
        start = time.process_time()
        share = most_rows(warehouse.sql(explained(sql)).rows()) / n_calls
        print(f"{time.process_time() - start:6.2f} s {share:8.2%}  {name}", flush=True)
