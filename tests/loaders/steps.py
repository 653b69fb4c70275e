"""Short ways to change a warehouse's genotypes and to read them back."""

from warehouse.commands.merge import merge_datasets


def exclude(wh, dataset, sample):
    wh.exclude(dataset=dataset, sample=sample, reason="a test")


def undo(wh, load_id):
    wh.notes.clear()
    wh.undo(load_id)
    return wh.notes


def merge(wh, *datasets, into="both", **choices):
    wh.notes.clear()
    return merge_datasets(wh.path, datasets, into, wh.notes, **choices)


def calls(wh, dataset="main", column="dosage"):
    """Each variant's values, in the order of the samples."""
    query = (
        f"select variant, list({column} order by slot) from genotype_calls "
        "inner join (select dataset, sample, slot from samples) using (dataset, sample) "
        "where dataset = ? group by variant"
    )
    return dict(wh.sql(query, [dataset]).rows())


def samples(wh, dataset="main"):
    return wh.sql("select sample from samples where dataset = ? order by slot", [dataset])["sample"].to_list()
