"""Recognises DuckDB's types of columns by their names."""

import re

NUMBER_TYPE = re.compile(r"double|float|decimal|u?(integer|(tiny|small|big|huge)int)")
