"""The fields and examples of commands and analyses, for --help and the manual's reference.

`COMMANDS` and `ANALYSES` have, by field and then by name, the arguments of each example.
"""

Fields = dict[str, dict[str, list[str]]]

COMMANDS: Fields = {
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
        "tables": [""],
        "describe": ["blups"],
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
ANALYSES: Fields = {
    "A whole study": {"all": ["", "--plot-format pdf"]},
    "Trials": {
        "describe": ["--trait yield"],
        "spatial": ["--trait yield"],
        "anova": ["--trait yield --environment-by location"],
        "blue": ["--trait yield --two-stage"],
        "blup": ["--trait hcn", '--trait hcn --name years --formula "y ~ year + (1|accession)"'],
        "correlation": ["--trait yield --between environments"],
    },
    "Environments and years": {
        "stability": ["--trait yield"],
        "ammi": ["--trait yield"],
        "gge": ["--trait yield --year 2023 --year 2024 --scale"],
        "gain": ["--trait yield --first-year 2015"],
    },
    "Markers and samples": {
        "markers": ["--by country"],
        "impute": ["--into imputed"],
        "prune": ["--name thin"],
        "ld": ["--region 16:500000-1500000 --name peak"],
        "duplicates": [""],
        "parentage": [""],
    },
    "Diversity and structure": {
        "kinship": [""],
        "distance": ["--metric gower"],
        "cluster": ["--data joint --linkage ward --k 3"],
        "tree": ["--distance ibs --by country"],
        "mantel": ["--distance gower --distance ibs"],
        "pca": ["--by country"],
        "ancestry": ["--k 3 --by country"],
        "diversity": ["--by country"],
        "fst": ["--by country"],
        "sweeps": ["--by status --target landrace --reference wild"],
        "core": ["--size 50"],
        "map": ["--trait hcn --surface"],
    },
    "Association": {
        "gwas": ["--trait hcn", "--trait hcn --condition S16_773999 --name second-signal"],
        "permute": ["--trait hcn"],
        "farmcpu": ["--trait hcn"],
        "meta": ["--trait hcn --gwas-name brazil --gwas-name africa"],
        "replicate": ["--trait hcn --gwas-name brazil --other-name africa"],
        "partition": ["--trait hcn --region 14 --region 16"],
        "epistasis": ["--trait hcn --variant S16_773999"],
        "locus": ["--trait hcn --better lower"],
    },
    "Genes and assays": {
        "effects": [""],
        "candidates": ["--trait hcn"],
        "sequences": ["--gene Manes.16G007900 --trait hcn"],
        "phylogeny": ["--gene Manes.16G007900"],
        "protein": ["--gene Manes.16G007900 --homologues mate"],
        "kasp": ["--trait hcn --variant S16_773999"],
        "assay": ["--trait hcn --dataset kasp"],
    },
    "Selection": {
        "predict": ["--trait dm --leave-trial-out"],
        "select": ["--weight dm=2 --weight hcn=-1"],
    },
}
# The headings of a long list of flags. Other flags are the command's own, and come first.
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


def examples(*words: str) -> list[str]:
    """Return the whole command lines for a command, or for `run` and an analysis."""
    fields = ANALYSES if len(words) > 1 else COMMANDS
    found = [arguments for field in fields.values() for arguments in field.get(words[-1], [])]
    return [" ".join(["warehouse", *words, arguments]).strip() for arguments in found]
