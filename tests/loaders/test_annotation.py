import random

import numpy as np
import pytest

from tests.support import real, vcf_text, write
from warehouse.errors import InputError, UsageError
from warehouse.loaders import Preview
from warehouse.loaders.detect import annotation_format
from warehouse.loaders.expression.parse import read_expression
from warehouse.loaders.functions.parse import read_functions
from warehouse.loaders.map.parse import read_map
from warehouse.loaders.predictions.detect import is_annotated_sites
from warehouse.loaders.predictions.parse import read_predictions
from warehouse.loaders.predictions.vcf import read_vcf_predictions
from warehouse.loaders.shared.text import top_rows
from warehouse.schema.annotation_options import AnnotationOptions

ANN_HEADER = '##INFO=<ID=ANN,Number=.,Type=String,Description="Functional annotations">'
SITES = f"##fileformat=VCFv4.2\n{ANN_HEADER}\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n"
MISSENSE = "G|missense_variant|MODERATE|NAC1|gene:AT1G01010|transcript|AT1G01010.1|x|1/2|c.4A>G|p.Thr2Ala|||"
SIFT4G = (
    "CHROM\tPOS\tREF_ALLELE\tALT_ALLELE\tTRANSCRIPT_ID\tGENE_ID\tGENE_NAME\tREGION\tVARIANT_TYPE\tREF_AMINO\t"
    "ALT_AMINO\tAMINO_POS\tSIFT_SCORE\tSIFT_MEDIAN\tNUM_SEQS\tdbSNP\tSIFT_PREDICTION\n"
    "1\t100\tA\tG\tg1.1\tg1\tNA\tCDS\tNONSYNONYMOUS\tT\tA\t2\t0.01\t3.9\t4\tnovel\t"
    "DELETERIOUS (*WARNING! Low confidence)\n"
    "1\t200\tA\tG\tg1.1\tg1\tNA\tUTR_3\tNA\tNA\tNA\tNA\tNA\tNA\tNA\tnovel\tNA\n"
)
PHYTOZOME = (
    "#pacId\tlocusName\ttranscriptName\tpeptideName\tPfam\tPanther\tKOG\tKEGG/ec\tKO\tGO\tBest-hit-arabi-name\t"
    "arabi-symbol\tarabi-defline\n"
    "1\tMa.01G000100\tt1\tp\tPF2,PF1\t\t\t2.7.1.1\t\tGO:GO:0030247\tAT1G1.1\tHXK\t\"odd 5' kinase\n"
    "2\tMa.01G000100\tMa.01G000100.2\tp\tPF1 PF3\t\t\t\t\tGO:0000001\n"
    "3\tMa.01G000200\tMa.01G000200.1\tp\t\t\t\t\t\t\t\t\t\n"
)


@pytest.fixture
def read(tmp_path):
    def read_text(reader, text, name="file.txt", **options):
        return reader(write(tmp_path / name, text), AnnotationOptions(**options))

    return read_text


@pytest.mark.parametrize(
    ("text", "form"),
    [
        ("My map\n\nMarker;LG;Position (cM)\nm1;1;0\nm2;1;1,5\n", "map"),
        ("marker,chrom,cm\nm1,1,0\nm2,1,1\n", "map"),
        (SIFT4G, "predictions"),
        ("Gene,Mutation,∆∆G (kcal/mol)\ng1,A1T,0.5\n", "predictions"),
        (PHYTOZOME, "functions"),
        ("gene,description\ng1,kinase\n", "functions"),
        ("gene_id,description,leaf,root\ng1,kinase,1.5,3\n", "expression"),
        ("\ta\tb\nAT1G01010\t10\t20\n", "expression"),
        ("a\tb\nManes.01G000100\t10\t20\n", "expression"),
        ("leaf,root,gene\n1.5,3,g1\n", "expression"),
        ("gene,ec,start,end,evalue\ng1,2.7.1.1,10,20,1e-9\n", "functions"),
        ("gene,tissue,tpm\ng1,leaf,3.5\n", "expression"),
        ("gene,WT,KO\ng1,5,7\n", "expression"),
        ("gene;KO;WT\ng1;5,5;1,5\n", "expression"),
        ("gene,go\ng1,GO:1;GO:2\n", "functions"),
        ("gene,KO\ng1,K00844\n", "functions"),
        ("gene,clone,tissue,value\ng1,A,leaf,3.5\n", None),
        ("gene,plot,yield\ng1,1,3.5\n", None),
        ("accession,marker,chrom,cm\nA,m1,1,3\n", None),
        ("trait,unit,gene,description\nhcn,ppm,g1,cyanide\n", None),
        ("name,synonym,gene,description\nA,B,g1,edited\n", None),
        (",a,b\nS1_10000,0,1\nS1_20000,2,1\n", None),
        ("marker,chrom,pos,CM,a,b,c,d,e\nm1,1,100,0,1,2,0,1,2\n", None),
    ],
)
def test_headers_tell_the_kind_and_other_kinds_are_left_alone(tmp_path, text, form):
    path = write(tmp_path / "file.txt", text)
    assert annotation_format(Preview(path, top_rows(path, None))) == form


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", 'marker,chrom,bp,cM\nm1,1,"1,000",0\nm2,1,2500000,1.5\nm3,1,9,\n'),
        (
            "a.csv",
            "Map\nSNP;Chr;Position;Genetic position\nm1;1;1.000;0\n\nm2;1;2.500.000;1,5\nm2;1;2500000;1,5\n",
        ),
        ("a.tsv", "locus\tLG\tMb\tcm\nm1\t1\t0.001\t0\nm2\t1\t2.5\t1.5\nm3\t1\t3\t2\nm3\t2\t3\t7\n"),
        ("a.csv", "marker,chrom,bp,cM\nm1,1.0,1\xa0000,0\nm2,1.0,2500000.0,1.5\n"),
        ("a.map", "1 m1 0 1000\n1\tm2  1.5\t2.5e6\n0 m3 0 0\n"),
    ],
)
def test_maps_read_alike(read, name, text):
    rows, _ = read(read_map, text, name)
    assert rows.select("map", "variant", "linkage_group", "cm", "pos").rows() == [
        ("a", "m1", "1", 0, 1000),
        ("a", "m2", "1", 1.5, 2_500_000),
    ]


def test_a_position_on_another_chromosome_than_the_linkage_group_is_left_out(read):
    rows, notes = read(read_map, "marker,lg,chrom,cm,bp\nm1,LG1,Chr01,1,10\nm2,LG1,Chr05,2,20\n")
    assert rows["pos"].to_list() == [10, None]
    assert notes[0].code == "positions_left_out" and "1 marker" in notes[0].text


def test_snpeff_and_sift_entries_are_read_for_each_allele(tmp_path):
    entries = [
        MISSENSE,
        "T|stop_gained&splice_region_variant|HIGH|Ma.1|Ma.1.v6.1|transcript|Ma.1.1.v6.1|x|1/2|c.4A>T|p.Lys2*|||||",
        "T|intergenic_region|MODIFIER|a-b|a-b|intergenic_region|a-b|||n.5A>T||||||",
        MISSENSE.replace("G|", "C|", 1),
        "G|cut",
    ]
    sift = "G|AT1G01010.1|AT1G01010|NAC1|CDS|NONSYNONYMOUS|T/A|2|0.2|2.5|60|novel|TOLERATED"
    text = f"{SITES}1\t5\t.\ta\tG,t\t.\t.\tOLDANN=x;ANN={','.join(entries)};SIFTINFO={sift}\r\n"
    (batch,) = read_vcf_predictions(path := write(tmp_path / "sites.vcf", text))
    assert is_annotated_sites(path)
    assert batch.bad_lines == [4, 4]
    assert batch.rows.drop("chrom", "pos").rows() == [
        ("snpeff", "A", "G", "AT1G01010", "AT1G01010.1", "T2A", "missense_variant", None),
        ("snpeff", "A", "T", "Ma.1", "Ma.1.1", "K2*", "stop_gained&splice_region_variant", None),
        ("snpeff", "A", "T", None, None, None, "intergenic_region", None),
        ("sift", "A", "G", "AT1G01010", "AT1G01010.1", "T2A", "tolerated", 0.2),
    ]


def test_sift4g_table_is_text_under_the_name_of_a_workbook(read):
    _, rows, notes = read(read_predictions, SIFT4G, "x_SIFTannotations.xls")
    assert rows.drop("line", "variant").rows() == [
        ("sift", "1", 100, "A", "G", "g1", "g1.1", "T2A", "deleterious_low_confidence", 0.01)
    ]
    assert [note.code for note in notes] == ["rows_left_out"] and "1 row" in notes[0].text


@pytest.mark.parametrize(
    "text",
    [
        "gene,substitution,ddG\ng1,p.Ala12Thr,-1.5\n",
        "Gene;Mutation;ΔΔG (kcal/mol)\ng1;a12t;−1,5\n",
        "gene,wild type,position,mutant,ddg\ng1,ALA,12,THR,-1.5\n",
        "gene,protein_change,method,score\ng1,A12T,DDG,-1.5\n",
    ],
)
def test_bare_substitutions_read_alike(read, text):
    rows = read(read_predictions, text)[1]
    assert rows.drop("line", "variant").rows() == [
        ("ddg", None, None, None, None, "g1", None, "A12T", None, -1.5)
    ]


def test_a_consequence_beside_a_sift_score_is_no_verdict(read):
    rows = read(read_predictions, "gene,mutation,effect,sift\ng1,A1T,missense,0.04\ng1,A2T,missense,0.05\n")[
        1
    ]
    assert rows["prediction"].to_list() == ["deleterious", "tolerated"]


def test_phytozome_transcripts_are_joined_by_gene(read):
    rows, notes = read(read_functions, PHYTOZOME)
    assert rows.select("gene", "symbol", "description", "pfam", "ec", "go").rows() == [
        ("Ma.01G000100", "HXK", "\"odd 5' kinase", "PF1,PF2,PF3", "2.7.1.1", "GO:0000001,GO:0030247")
    ]
    assert notes[-1].code == "genes_left_out" and "1 gene" in notes[-1].text


def test_wide_and_long_matrices_hold_the_same_values(read):
    rng, samples = random.Random(1), ["leaf_rep1", "leaf_rep2", "root_rep1"]
    values = {f"g{i}": [rng.randrange(5000) for _ in samples] for i in range(20)}
    wide = "".join(f"{gene}\t" + "\t".join(map(str, own)) + "\n" for gene, own in values.items())
    long = [
        f"{gene},{s[:4]},rep{s[-1]},{v}\n"
        for gene, own in values.items()
        for s, v in zip(samples, own, strict=True)
    ]
    header = "\t".join(samples) + "\n"
    texts = [
        f"gene\t{header}{wide}__no_feature\t1\t1\t1\n",
        f"Counts of 2024\n\n\t{header}{wide}",
        header + wide,
        f"# Program:featureCounts\nGeneid\t{header[:-1]}\tLength\n" + wide.replace("\n", "\t900\n"),
        "gene,tissue,rep,count\n" + "".join(rng.sample(long, len(long))),
    ]
    for text in texts:
        found = read(read_expression, text)
        assert dict(zip(found.genes, map(list, found.values.rows()), strict=True)) == values
        assert (found.samples, found.tissues, found.unit) == (samples, ["leaf", "leaf", "root"], "counts")


@pytest.mark.parametrize(
    ("name", "text", "unit"),
    [
        ("a.csv", "gene,day_1,day_2\ng1,1.5,2\n", "normalized"),
        ("a_FPKM.csv", "gene,a,b\ng1,1,2\n", "fpkm"),
        ("a.csv", "gene,a TPM,b TPM\ng1,1,2\n", "tpm"),
        ("log2_tpm.csv", "gene,a,b\ng1,-1,2\n", "log"),
    ],
)
def test_units(read, name, text, unit):
    found = read(read_expression, text, name)
    assert (found.unit, found.tissues) == (unit, found.samples)


@pytest.mark.parametrize(
    ("reader", "text", "message"),
    [
        (read_map, "marker,chrom,pos\nm1,1,100\nm2,1,90000\n", "line 3: pos is 90000.0, which is too many"),
        (read_map, "marker,chrom,cm,bp\nm1,1,2,1.5\n", "line 2: bp is '1.5', which is not a whole"),
        (read_map, "marker,chrom,cm,Mb\nm1,1,2,1e30\n", "line 2: the position 1e.30 is too many megabases"),
        (read_map, "marker,chrom,cm\nm1,1,0\nm2,1,0\n", "no marker has a genetic position"),
        (read_map, "marker,chrom,cm\nm1,1,x\n", "line 2: cm is 'x', which is not a number"),
        (read_predictions, "gene,mutation,sift\ng1,A1T,5\n", "line 2: the SIFT score 5.0 is not between"),
        (read_predictions, "gene,mutation,ddg\ng1,AA1T,5\n", "line 2: the substitution 'AA1T' cannot"),
        (read_predictions, "mutation,ddg\nA1T,5\n", "line 2: .*gene"),
        (read_functions, "gene,description\n,kinase\n", "line 2: gene is empty"),
        (read_expression, "gene,a,b\ng1,1,2\ng1,3,4\n", "line 3: the gene 'g1' has a second row"),
        (read_expression, "gene,a,b\ng1,1,2\ng2,3,x\n", "line 3: b is 'x', which is not a number"),
        (read_expression, "gene,a,b\ng1,1,2\nTotal,1,2\n", "line 3: the row 'Total' sums up the others"),
        (read_expression, "gene,a,b\ng1,1,-9\n", "some values are negative"),
        (read_expression, "gene,baseMean,padj\ng1,1,0.5\n", "padj is the result of a test"),
        (read_expression, "gene,FPKM,TPM\ng1,1,0.5\n", "several units"),
        (read_expression, "gene,a_count,a_TPM\ng1,1,0.5\n", "several units"),
        (read_expression, "gene,sample,count\ng1,a,0.5\n", "called counts, but are not whole"),
        (
            read_expression,
            "gene,tissue,tpm\ng1,leaf,1\ng1,leaf,2\n",
            "line 3: the gene 'g1' has a second value",
        ),
    ],
)
def test_bad_input_is_refused_with_its_place(read, reader, text, message):
    with pytest.raises(InputError, match=message):
        read(reader, text)


@pytest.mark.parametrize("amount", ["7", "7,5", "1 200", "1.200,5", "1.200.300,5", "1e3"])
def test_a_knock_out_is_a_sample_and_an_enzyme_is_none(read, amount):
    assert read(read_expression, f"gene;EC;WT;KO\ng1;2.7.1.1;5;{amount}\n").samples == ["WT", "KO"]


def test_columns_can_be_named(read):
    rows, _ = read(read_functions, "Code,Says\ng1,kinase\n", column={"gene": "code", "description": "says"})
    assert rows.select("gene", "description").rows() == [("g1", "kinase")]
    with pytest.raises(UsageError, match="--format phenotypes"):
        read(read_expression, "gene,yield\ng1,1\n", column={"accession": "gene"})


def test_real_counts_take_their_conditions_from_the_table_of_targets(read):
    folder = real("arabidopsis-slice")
    options = AnnotationOptions(tissues=str(folder / "targets.txt"))
    found = read_expression(folder / "counts.tsv", options)
    assert found.tissues == [name[:-1] for name in found.samples]
    expected = np.loadtxt(folder / "counts.tsv", skiprows=1, usecols=range(1, 19))
    np.testing.assert_array_equal(found.values.to_numpy(), expected)
    with pytest.raises(InputError, match="no row has the sample 'other'"):
        read(read_expression, "gene,M1A,other\ng1,1,2\n", tissues=options.tissues)


def test_each_kind_is_ingested_replaced_undone_and_vacuumed(new_warehouse):
    files = {
        "genetic_maps": ("cm", "marker,lg,cm\nm1,1,{}\n"),
        "variant_predictions": ("score", "variant,ddg\nm1,{}\n"),
        "gene_functions": ("description::double", "gene,description,symbol\ng1,{},kinase\n"),
        "gene_expression": ("normalized", "gene,leaf\ng1,{}\n"),
    }
    wh = new_warehouse('[ingest]\nsettle_seconds = 0\n[[sources]]\npath = "*.csv"\n')
    record = f"1 100 m1 A G . . ANN={MISSENSE},G|cut GT 0/1 0/0"
    wh.load(write(wh.path / "calls.vcf", vcf_text(["A", "B"], [record], header=[ANN_HEADER])))
    assert "1 prediction" in wh.notes.of("predictions_left_out")
    query = " union all ".join(
        f"select max({column}), count({column}) from {view}" for view, (column, _) in files.items()
    )
    for value in (1.5, 12.5):
        for view, (_, text) in files.items():
            write(wh.path / f"{view}.csv", text.format(value))
        loads = wh.ingest()
        assert "failed" not in loads["outcome"], loads["summary"].to_list()
        assert sorted(loads["kind"]) == ["expression", "functions", "map", "predictions"]
        assert wh.sql(query).rows() == [(value, 1)] * 4
    wh.undo(*loads["load_id"])
    wh.vacuum()
    assert wh.sql(query).rows() == [(1.5, 1)] * 4
    predictions = wh.sql("select method, pos, alt from variant_predictions order by 1")
    assert predictions.rows() == [("ddg", 100, "G"), ("snpeff", 100, "G")]
    assert len(wh.status().filter(kind="source")) >= 4
    with pytest.raises(InputError, match=r"other.txt: .*'genetic_maps'"):
        wh.load(write(wh.path / "other.txt", "marker,lg,cm\nm1,1,3\n"), label="genetic_maps")


def test_a_table_whose_accessions_are_headed_gene_is_no_expression_matrix(wh):
    wh.load(write(wh.path / "t.csv", "gene,height,weight\na,1.5,2\nb,2.5,7\n"), column={"accession": "gene"})
    assert wh.sql("select sum(value) from observations").item() == 13


def test_counts_are_scaled_by_totals_only_with_many_genes(wh, tmp_path):
    def counts(n_genes):
        rows = (f"g{n},{n % 2},{4 * (1 - n % 2)}\n" for n in range(n_genes))  # no gene has reads in both
        return write(tmp_path / "counts.csv", "gene,leaf,root\n" + "".join(rows))

    with pytest.raises(InputError, match="counts of 6 genes"):
        wh.load(counts(6), format="expression")
    wh.load(counts(1000), format="expression")
    assert wh.sql("select distinct normalized from gene_expression where value > 0").item() == pytest.approx(
        2
    )
