"""The errors that users can act on. The command line prints them without a traceback."""


class WarehouseError(Exception):
    """Says what is wrong and where; `fix` says what to do about it."""

    def __init__(self, message: str, *, fix: str = "") -> None:
        super().__init__(f"{message}\n{fix}".strip())
        self.message = message
        self.fix = fix


class InputError(WarehouseError):
    """A file cannot be read as what it claims to be."""


class DataError(WarehouseError):
    """The stored data cannot support what was asked."""


class UsageError(WarehouseError):
    """An option or argument is wrong, whatever the data."""


class StoreError(WarehouseError):
    """The warehouse's folder is missing, damaged, unwritable or from a newer release."""
