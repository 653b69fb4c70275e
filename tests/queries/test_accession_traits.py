"""The wide table follows the results, in outside clients too."""

import json

import pytest

from tests.support import peer, write
from warehouse.store.wide_views import column_names

ODD = 'it\'s "tall"; --'


@pytest.mark.parametrize(
    ("traits", "columns"),
    [
        (["hcn", ODD], ["hcn", ODD]),
        (["Yield", "yield"], ["Yield (1)", "yield (2)"]),
        (["Accession"], ["Accession (1)"]),
        (["DM", "dm", "dm (1)"], ["DM (2)", "dm (3)", "dm (1)"]),
    ],
)
def test_column_names(traits, columns):
    assert list(column_names(traits).values()) == columns


def test_columns_come_and_go_with_results(wh):
    assert wh.sql("from accession_traits").columns == ["accession"]
    (wh.path / "views").mkdir(exist_ok=True)
    write(wh.path / "views" / "mine.sql", "from accession_traits")
    header = 'trial,rep,accession,dm,"' + ODD.replace('"', '""') + '"'
    plots = [f"T,{rep},A{i},{i + rep * i % 3},{20 - 2 * i + rep * i % 4}" for rep in (1, 2) for i in range(8)]
    wh.load(write(wh.path / "t.csv", "\n".join([header, *plots])))
    wh.run("blup", plots=False)
    wh.run("blup", trait="dm", name="other", formula="y ~ (1|accession)", plots=False)

    means = wh.sql("select trait, accession, adjusted_mean from blups where name = 'default' order by all")
    expected = means.pivot("trait", index="accession")
    assert expected.columns == ["accession", "dm", ODD]
    assert wh.sql("from accession_traits order by accession").equals(expected)
    script = (
        "import duckdb, json, sys; client = duckdb.connect(sys.argv[1], read_only=True);"
        "print(json.dumps(client.execute('from mine order by accession').fetchall()))"
    )
    old = json.loads(peer("duckdb1/bin/python", "-c", script, wh.path / "warehouse.duckdb"))
    assert list(map(tuple, old)) == expected.rows()

    wh.drop("blup", trait="dm", name="default")
    assert wh.sql("from mine").columns == ["accession", ODD]
