from warehouse import Listener
from warehouse.commands.browsing import overview
from warehouse.queries.fields import KEY_VIEWS


def test_key_views_come_first_and_empty_results_are_hidden(scanned_panel):
    found = overview(scanned_panel.path, Listener(), shows_empty=False)
    sections = [[view.view for view in views] for views in found.sections.values()]
    not_run = {"blues", "candidate_genes", "breeding_values", "advancement", "crosses"}
    assert sections[0] == [view for view in KEY_VIEWS if view not in not_run]
    names = [name for section in sections for name in section]
    assert {"kinships", "gwas_options", "synonyms", "carriers()"} <= set(names)
    assert "environment_values" not in names  # `blup` was run, but gave no such rows
    n_built_in = (scanned_panel.tables()["kind"] == "built-in").sum()
    assert sum(not name.endswith("()") for name in names) + found.n_hidden == n_built_in
