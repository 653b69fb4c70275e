"""The groups and examples of commands, analyses and flags, for --help and the manual's reference."""

from warehouse.analytics import FIELDS, analyses_of, declaration_of

# By group and then by command, the arguments of each example.
COMMANDS = {
    "Bring data in": {
        "init": ["demo --example", "study --recipe cassava-gwas"],
        "load": ["genotypes.vcf.gz trials.csv", "field-book.xlsx --column accession=Variety_ID"],
        "ingest": ["--dry-run", "--refresh"],
        "merge": ["gbs2023 gbs2024 --into gbs"],
    },
    "Curate": {
        "check": ["--synonyms suggested.xlsx"],
        "exclude": ['--trial AYT-2024 --trait yield --reason "flooded"', "--restore 1"],
        "accept": ['--trait yield --trial AYT-2024 --reason "larger plots"', "--revoke 1"],
        "undo": ['last --reason "wrong file"'],
        "list": ["elite --file elite.txt"],
    },
    "Analyse": {
        "run": ["all", "gwas --trait hcn"],
        "status": ["--json"],
        "refresh": [""],
        "explain": ["gwas hcn"],
        "drop": ["gwas hcn --name second-signal"],
    },
    "Query and share": {
        "report": ["-o season.html"],
        "plot": ["gwas hcn --format pdf", "gwas hcn --kind manhattan -o figure2.png --dpi 600"],
        "sql": ['"from blups order by blup desc limit 10"', '"from gwas_leads" -o leads.xlsx'],
        "tables": ["", "--all"],
        "describe": ["blups", "carriers"],
        "export": [
            "genotypes -o panel.vcf.gz",
            "gwas --trait hcn -o hcn.tsv",
            "wide_blups --format plink -o phenotypes.txt",
            "tree -o tree.nwk",
            "sequences --name Manes.16G007900 -o cds.fna",
            'blups trials "from gwas_leads where fdr < 0.01" -o results.xlsx',
        ],
    },
    "Maintain": {
        "history": ["--last 10"],
        "verify": [""],
        "backup": ["../backups/june"],
        "vacuum": [""],
        "completion": ["bash"],
    },
}
STUDY_EXAMPLES = ["", "--plot-format pdf"]
# Headings for a long list of flags. Flags under no heading come first.
RUN_FLAGS = {
    "Traits and accessions": "trait accessions phenotype environment blup_name blue_name min_reliability",
    "SNPs": "dataset min_maf min_call_rate snps dosages",
    "Result": "name plots plot_format force",
}
LOAD_FLAGS = {
    "Genotypes": "dataset assembly sample_pattern sample_map ignore_ds join ploidy marker_map counted_allele "
    "dosage_coding",
    "Tables": "column rename constant cumulative numeric ordinal categorical attribute decimal date_format "
    "synonyms",
    "Genomes and annotation": "label tissues expression_unit chrom_map",
}
GENERAL_FLAGS = {"General": "as_json scheduler directory help"}


def analyses_by_field() -> dict[str, list[str]]:
    return {"A whole study": ["all"]} | {title: analyses_of(field) for field, title in FIELDS.items()}


def examples(*words: str) -> list[str]:
    """Return the whole command lines for a command, or for `run` and an analysis."""
    if len(words) == 1:
        found = [arguments for group in COMMANDS.values() for arguments in group.get(words[0], [])]
    else:
        found = STUDY_EXAMPLES if words[1] == "all" else list(declaration_of(words[1]).examples)
    return [" ".join(["warehouse", *words, arguments]).strip() for arguments in found]
