"""However a table is headed, ordered and saved, it gives the same plots, or a question with a true answer."""

import os
import random
import unicodedata

import pytest

from tests.loaders.phenotypes.test_real_habits import read
from tests.loaders.phenotypes.test_table import as_csv
from warehouse.loaders.shared.ambiguity import AmbiguousError

# The last spelling of each column is German, which the loader does not know.
SPELLINGS = {
    "accession": ["Clone", "Génotype", "Variedade", "Híbrido", "Name", "INSTN", "Sorte"],
    "year": ["Year", "Année", "Ano", "Año", "Campagne", "Jahr"],
    "location": ["Site", "Localité", "Local", "Ubicación", "Field-Location", "Município", "Ort"],
    "rep": ["Rep", "Répétition", "Repetição", "Réplica", "REP_NO", "R", "Wdh"],
    "row": ["Row", "Rangée", "Linha", "Fila", "Reihe"],
    "col": ["Col", "Colonne", "Coluna", "Columna", "Spalte"],
    "treatment": ["Treatment", "Azote", "Adubação", "Dosis de N", "Düngung"],
    "mass": ["Yield (t/ha)", "Rendement", "Produção", "Rinde", "Ertrag"],
    "score": ["CMD score", "Verse", "Nota", "Roya", "Mehltau"],
}
TRAITS = ("mass", "score")
NAMES = ["Yacé", "Añejo", "Œil", "TMS 30572", "007", "B73/Mo17", "D’Or", "Açaí"]
PLANTED = ["accession", "year", "location", "rep", "row", "col", "treatment"]


def made_up_plots(rng):
    """Return the rows of a randomized trial, which has positions, a treatment and lost plots or not."""
    doses, rows = rng.choice([[None], [0, 60]]), []
    has_positions = rng.random() < 0.6
    for year in (2021, 2022):
        for site in ("Bouaké", "São João"):
            for rep in (1, 2, 3):
                entries = [(name, dose) for name in NAMES for dose in doses]
                for place, (name, dose) in enumerate(rng.sample(entries, len(entries))):
                    row = {"accession": name, "year": year, "location": site, "rep": rep, "treatment": dose}
                    if has_positions:
                        row |= {"row": 2 * rep - place % 2, "col": place // 2 + 1}
                    row |= {"mass": round(rng.gauss(20, 3), 2), "score": rng.randint(1, 5)}
                    rows.append({name: value for name, value in row.items() if value is not None})
    return rng.sample(rows, len(rows) - rng.choice([0, 3]))


def respelled(rng, heading):
    plain = unicodedata.normalize("NFD", heading).encode("ascii", "ignore").decode()
    return rng.choice([heading, heading.upper(), plain.lower()])


def true_answer(offered, headings):
    """Return the flags that a user who knows the table would choose."""
    role_of = {heading: role for role, heading in headings.items()}
    for flags in offered:
        [(option, given)] = flags.items()
        if option == "column" and all(headings.get(role) == name for role, name in given.items()):
            return flags
        if option == "rename" and [role_of[name] for name in given] == ["treatment"]:
            return flags
    pytest.fail(f"None of {offered} is true of {headings}.")


def stored_rows(result, headings):
    treatments = {
        plot: value for plot, name, value in result.attributes.rows() if name.lower() == "treatment"
    }
    plots = {
        plot["plot_id"]: plot | {"treatment": treatments.get(plot["plot_id"])}
        for plot in result.plots.to_dicts()
    }
    role_of = {heading: role for role, heading in headings.items()}
    return sorted(
        (*(str(plots[plot][name]) for name in PLANTED), role_of[trait], value)
        for plot, trait, value in result.observations.select("plot_id", "trait", "value").rows()
    )


@pytest.mark.parametrize("seed", range(int(os.environ.get("WAREHOUSE_SEEDS", 1)) * 16))
def test_any_spelling_order_and_encoding_gives_the_planted_plots(tmp_path, seed):
    rng, path = random.Random(seed), tmp_path / "t.csv"
    rows = made_up_plots(rng)
    chosen = {role: rng.choice(SPELLINGS[role]) for role in rng.sample(list(rows[0]), len(rows[0]))}
    headings, mark = {role: respelled(rng, name) for role, name in chosen.items()}, rng.choice(".,")
    cells = [[str(row[role]).replace(".", mark) for role in headings] for row in rows]
    written = as_csv([headings.values(), *cells], rng.choice(",;\t"))
    path.write_bytes(written.encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"])))

    flags, n_unknown = (
        {},
        sum(name == SPELLINGS[role][-1] for role, name in chosen.items() if role not in TRAITS),
    )
    for _ in range(n_unknown):
        try:
            read(path, **flags)
            break
        except AmbiguousError as error:
            [(option, given)] = true_answer(error.readings.values(), headings).items()
            flags[option] = flags.get(option, {}) | given
    planted = [
        (*(str(row.get(name)) for name in PLANTED), trait, row[trait]) for row in rows for trait in TRAITS
    ]
    assert stored_rows(read(path, **flags), headings) == sorted(planted)
