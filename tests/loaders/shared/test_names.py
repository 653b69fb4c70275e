import pytest

from tests.support import write
from warehouse.errors import InputError
from warehouse.loaders.shared.table.names import read_names, read_sample_map


@pytest.mark.parametrize(
    "text",
    [
        "sample,accession\n007,NA\n7,12E3\n",
        "\ufeffPlate 1\r\n\r\nGermplasm Name;*;Sample ID\r\nNA;x;007\r\n;;\r\n 12E3 ;y;7\r\n",
        "sample\tclone\n007\tNA\n7\t12E3\n7\t12E3",
    ],
)
def test_sample_map(tmp_path, text):
    assert read_sample_map(write(tmp_path / "m.csv", text)) == {"007": "NA", "7": "12E3"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sample,accession\ns,A\ns,B\n", "line 3: sample 's' is mapped to both 'A' and 'B'"),
        ("sample,accession\ns,\n", "line 2: the sample or its accession is empty"),
        ("sample,accession,clone\ns,A,B\n", "line 1: either 'accession' or 'clone'"),
        ("s,A\nt,B\n", "needs the columns"),
    ],
)
def test_bad_sample_map(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_sample_map(write(tmp_path / "m.csv", text))


@pytest.mark.parametrize("text", ["007\nNA\nB b", '\ufeffAccession\r\n"007"\r\n\r\n NA \r\nB b,\r\n'])
def test_list_of_names(tmp_path, text):
    assert read_names(write(tmp_path / "names.txt", text)) == ["007", "NA", "B b"]
