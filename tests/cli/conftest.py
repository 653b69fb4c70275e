import io
import sys
from types import SimpleNamespace

import pytest

from tests.store.small import fill
from warehouse.cli.main import app, console
from warehouse.errors import UsageError, WarehouseError


@pytest.fixture(scope="module")
def wh(new_warehouse):
    return fill(new_warehouse())


@pytest.fixture
def call(wh, monkeypatch, capsysbinary):
    """Run a command in this process, in the warehouse's folder."""
    monkeypatch.chdir(wh.path)

    def call(*arguments, stdin=""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode()), "utf-8"))
        try:
            app(list(map(str, arguments)), prog_name="warehouse")
        except SystemExit as end:
            status = end.code
        except WarehouseError as error:
            console.say(str(error))
            status = 2 if isinstance(error, UsageError) else 1
        data, messages = capsysbinary.readouterr()
        return SimpleNamespace(
            status=status, data=data, out=data.decode(errors="replace"), err=messages.decode()
        )

    return call
