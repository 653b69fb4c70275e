"""The summary and methods of `kasp`."""

from warehouse.analytics.shared.text import TOP_ROWS, Methods, Run, Tables, shown
from warehouse.errors import count
from warehouse.text.quoting import quoted


def summary(tables: Tables) -> str:
    rows = tables("kasp_order").sort("variant_id")
    name = quoted(rows["name"][0])
    written = rows.drop_nulls("sequence")
    table = shown(rows.head(2 * TOP_ROWS), "marker", "chrom", "pos", "ref", "alt", "n_masked", "warnings")
    return (
        f"{count(len(written), 'assay')}, {written['warnings'].count():,} with warnings:\n{table}\n"
        f"For the order sheet: warehouse export kasp_order --name {name} -o order.xlsx"
    )


def methods(run: Run, tables: Tables) -> Methods:
    rows, options = tables("kasp_order").drop_nulls("sequence"), run.options
    text = (
        f"For KASP assays of {count(len(rows), 'variant')}, up to {options['flank']} bases on each side were "
        f"taken from the reference genome. Other variants of {rows['dataset'][0]} at which more than "
        f"{options['mask_frequency']:.3g} of the alleles differed from the genome were masked with "
        f"{'N' if options['mask'] == 'n' else 'IUPAC codes, or with N for indels'}."
    )
    return text, []
