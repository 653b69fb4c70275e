"""The tables of `diversity`."""

from __future__ import annotations

from typing import Annotated

from warehouse.schema.tables.runs import OfJointRun


class DiversityIndex(OfJointRun):
    """One row per result, sense, source, group and, for the classes of traits, trait."""

    sense: Annotated[
        str,
        "classes: over the frequencies of a trait's classes, or of a marker's alleles, averaged over "
        "markers. accessions: the mean of `accession_indices`.",
    ]
    source: Annotated[str, "traits or markers."]
    variable: Annotated[str, "The trait, for the classes of traits; else null."]
    group_name: Annotated[str, "The group under --by; null for all accessions together."]
    n_accessions: Annotated[int, "Number of accessions that the row is based on."]
    richness: Annotated[float, "Number of classes or alleles present, or of values above 0."]
    shannon: Annotated[float, "Shannon's H, with natural logarithms."]
    simpson: Annotated[float, "1 - D, where D is the sum of squared shares."]
    inverse_simpson: Annotated[float, "1 / D."]
    pielou: Annotated[float, "H / ln(richness); null, and left out of means, at a richness of 1."]
    unbiased_simpson: Annotated[
        float,
        "Chance that two different accessions differ in class or allele. It does not depend on group size, "
        "so compare groups by it. Null for the sense accessions.",
    ]


class AccessionIndex(OfJointRun):
    """One row per result, source and accession. Its trait values or dosages are treated as abundances."""

    source: Annotated[str, "traits, or markers: dosages of the minor allele, or bands."]
    accession: Annotated[str, "The accession."]
    group_name: Annotated[str, "Its group under --by; null without one."]
    richness: Annotated[float, "Number of its values above 0; null if there is none or a trait is missing."]
    shannon: Annotated[float, "Shannon's H, with natural logarithms."]
    simpson: Annotated[float, "1 - D, where D is the sum of squared shares."]
    inverse_simpson: Annotated[float, "1 / D."]
    pielou: Annotated[float, "H / ln(richness); null at a richness of 1."]


TABLES: dict[str, type] = {"diversity_indices": DiversityIndex, "accession_indices": AccessionIndex}
