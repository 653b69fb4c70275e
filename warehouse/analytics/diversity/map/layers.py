"""What a map is coloured by, and its means by group."""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from warehouse.analytics.shared.genotypes.dosages import PRESENT
from warehouse.errors import DataError, listing
from warehouse.genetics.genotypes import MISSING, Genotypes
from warehouse.notes import Note, warning


@dataclass(frozen=True)
class Layer:
    """`rows` has `accession`, `category`, `value` and `weight`. A layer of classes has no values."""

    name: str
    kind: str
    rows: pl.DataFrame

    @property
    def labels(self) -> dict[str, pl.Expr]:
        return {"layer": pl.lit(self.name), "kind": pl.lit(self.kind)}


def layer_of(name: str, kind: str, rows: pl.DataFrame) -> Layer:
    defaults = {"category": pl.lit(None, pl.String), "value": pl.lit(None, pl.Float64), "weight": pl.lit(1.0)}
    rows = rows.with_columns(**{key: value for key, value in defaults.items() if key not in rows.columns})
    rows = rows.select("accession", pl.col("category").cast(pl.String), pl.col("value", "weight").cast(float))
    return Layer(name, kind, rows)


def snp_layers(genotypes: Genotypes, names: tuple[str, ...], notes: list[Note]) -> list[Layer]:
    """Return each SNP's ALT allele and genotype, and the two-locus genotype if there are two SNPs."""
    alleles, classes = [], []
    snps = pl.concat([_find(genotypes, name) for name in names]).unique(maintain_order=True)
    apart = pl.format("{} ({}:{}:{})", "variant", "chrom", "pos", "alt")
    snps = snps.with_columns(pl.when(pl.col("variant").is_unique()).then("variant").otherwise(apart))
    for snp in snps.to_dicts():
        name, ref, alt = snp["variant"], snp["ref"] or "REF", snp["alt"] or "ALT"
        if not snp["is_eligible"]:
            notes.append(warning("snp_fails_filters", f"{name} fails the site filters; snp_qc says why."))
        calls = genotypes.calls(np.array([snp["variant_id"]]))
        ploidy = np.broadcast_to(calls.call_ploidy, calls.dosage.shape)[0]
        rows = genotypes.samples.select("accession").with_columns(dosage=calls.dosage[0], weight=ploidy)
        rows = rows.filter(pl.col("dosage") != MISSING)
        rows = rows.with_columns(value=pl.col("dosage") / pl.col("weight"))
        if rows.is_empty():
            raise DataError(f"{name} has no calls.", fix="Choose another SNP, or relax [filters].")
        alt = f"non-{ref}" if "," in alt else alt
        pairs = rows.select("dosage", "weight").rows()
        labels = ["/".join([ref] * (ploidy - dosage) + [alt] * dosage) for dosage, ploidy in pairs]
        if alt == PRESENT:
            alt, labels = "band", ["present" if dosage else "absent" for dosage, _ in pairs]
        alleles.append(layer_of(name, "allele", rows.with_columns(category=pl.lit(alt))))
        classes.append(layer_of(name, "genotype", rows.select("accession", category=pl.Series(labels))))
    if len(classes) == 2:
        both = classes[0].rows.join(classes[1].rows, "accession")
        both = both.with_columns(category=pl.format("{} + {}", "category", "category_right"))
        classes.append(layer_of(" + ".join(layer.name for layer in classes), "genotype", both))
    return alleles + classes


def _find(genotypes: Genotypes, name: str) -> pl.DataFrame:
    variants = genotypes.variants
    found = variants.filter(variant=name)
    if found.is_empty():
        found = variants.filter(pl.col("variant").str.to_lowercase() == name.lower())
    if found.is_empty() and (site := re.fullmatch(r"(.+):(\d{1,12})", name)):
        found = variants.filter(chrom=site[1], pos=int(site[2]))
    if len(found) != 1:
        examples = listing((found if len(found) else variants)["variant"][:3])
        problem = f"{genotypes.dataset} has {'several SNPs' if len(found) else 'no SNP'} {name!r}."
        raise DataError(problem, fix=f"Give CHROM:POS, or a name such as {examples}.")
    return found


def with_shares(rows: pl.DataFrame) -> pl.DataFrame:
    """Turn each accession's class into a row per class, with a value of 1 or 0."""
    if rows["value"].count():
        return rows
    crossed = rows.rename({"category": "actual"}).join(rows.select("category").unique(), how="cross")
    return crossed.with_columns(value=(pl.col("actual") == pl.col("category")).cast(float)).drop("actual")


def by_group(layer: Layer) -> pl.DataFrame:
    """Return means weighted by the calls' ploidies. With equal weights, the standard error is SD / √n."""
    rows, n = layer.rows.drop_nulls("group_name"), pl.len().cast(pl.Int64)
    if layer.kind in ("origin", "group"):
        unknown = pl.lit(None, pl.Float64)
        means = rows.group_by("category", "group_name").agg(n_accessions=n, mean=unknown, se=unknown)
    else:
        value, share = pl.col("value"), pl.col("weight") / pl.sum("weight")
        mean = (value * pl.col("weight")).sum() / pl.sum("weight")
        se = pl.when(n > 1).then((n / (n - 1) * (share * (value - mean)).pow(2).sum()).sqrt())
        means = with_shares(rows).group_by("category", "group_name").agg(n_accessions=n, mean=mean, se=se)
    return means.sort("group_name", "category").with_columns(**layer.labels)
