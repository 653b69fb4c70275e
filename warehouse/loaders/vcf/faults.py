"""Faults found inside a block of records, which the reader turns into errors with file, line and sample."""


class RecordError(Exception):
    def __init__(self, row: int, problem: str, slot: int | None = None, fix: str = "") -> None:
        super().__init__(problem)
        self.row, self.problem, self.slot = int(row), problem, slot
        self.fix = fix or "Correct the record, or export the file again."
