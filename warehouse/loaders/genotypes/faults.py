"""Errors inside a block of records. The reader adds the file, line and sample to them."""

from warehouse.errors import InputError

CUT_OFF = "the file is cut off in the middle of a record"
CUT_OFF_FIX = "Copy the file again. If it is whole, end its last line with a line break."
DS_OPPOSED = "DS runs opposite to GT. It seems to count REF alleles, as Breedbase's did from 2020 to 2022"
DS_OPPOSED_FIX = "Load GT alone with --ignore-ds, or download the file again."


class RecordError(Exception):
    def __init__(self, row: int, problem: str, slot: int | None = None, fix: str = "") -> None:
        super().__init__(problem)
        self.row, self.problem, self.slot = int(row), problem, slot
        self.fix = fix or "Correct the record, or export the file again."

    def at(self, place: str, samples: list[str]) -> InputError:
        sample = "" if self.slot is None else f", sample {samples[self.slot]}"
        return InputError(f"{place}{sample}: {self.problem}.", fix=self.fix)
