import shutil

import pytest

from warehouse import Warehouse


@pytest.fixture
def copy_of(tmp_path):
    return lambda warehouse, name="copy": Warehouse(shutil.copytree(warehouse.path, tmp_path / name))
