import pytest

from tests.support import Notes
from warehouse.export.command import export as export_files


@pytest.fixture
def export(wh, tmp_path):
    """Export from `wh` to a name in `tmp_path`, and return its notes."""

    def export(what, name, source=wh, **options):
        notes = Notes()
        export_files(source.path, what, tmp_path / name, options, notes)
        return notes

    return export
