"""Tables of each layout and with each option, and what must hold of one that loads."""

import csv
import io
import math
import re

from tests.fuzz.seeds import tabbed
from warehouse.loaders.detect import format_of
from warehouse.loaders.expression import parse as expression
from warehouse.loaders.functions import parse as functions
from warehouse.loaders.map import parse as maps
from warehouse.loaders.passports import parse as passports
from warehouse.loaders.phenotypes import parse as phenotypes
from warehouse.loaders.predictions import parse as predictions
from warehouse.loaders.synonyms import parse as synonyms
from warehouse.loaders.traits import parse as dictionary
from warehouse.loaders.trials import parse as trials
from warehouse.schema.annotation_options import AnnotationOptions

NOTHING = phenotypes.Known({}, set(), {"trial_name": [], "location": []})
STORED = phenotypes.Known(
    {"h": None, "colour": None, "vigour": None, "DM": "CO_334:92"},
    {"colour"},
    {"trial_name": ["t"], "location": ["IBADAN"]},
    {"vigour": ["poor", "good"]},
)
# A first line such as @export chooses the file's name and options. Any of them may meet any table.
SETTINGS = {
    "export": {"name": "2024-03-01-03-10-00_field_table.csv", "known": STORED},
    "stored": {"known": STORED, "cumulative": True},
    "typed": {"numeric": ("h",), "categorical": ("colour",), "attribute": ("note",), "missing": ("-9", "x")},
    "mapped": {"column": {"accession": "name"}, "rename": {"ht": "h"}, "constant": {"year": "2020"}},
    "listed": {"synonyms": ("alias",), "decimal": ",", "date_format": "%d/%m/%Y"},
    "trt": {"name": "a.trt"},
    "plink": {"name": "a.map"},
    "sift": {"name": "a.xls"},
    "counts": {"name": "counts.csv", "missing": ("-9",)},
    "log": {"expression_unit": "log", "attribute": ("padj",)},
    "tissues": {"tissues": "sample,tissue\na,leaf\nb,root\nc,root\n"},
}  # fmt: skip
PLOTS = [
    "trial,year,rep,plot,accession,yield,sown\nT,2020,1,1,A,1.5,2020-01-31\nT,2020,2,2,B,0,\nU,2021,1,1,A,4,NA\n",
    'Title\naccession;row;col;trait;value\nA;1;1;h;1,5\n"B";1;2;h;12\nB;1;2;notes;a.jpg\nA;1;1;colour;red\n',
    "loc,year,rep,block,gen,check,h,yor,S/N,x,y\n"
    "Ibadan,2020/21,1,1,A,yes,1234.5,1999,1,1,1\nibadan,2020/21,1,1,A,no,-9,1999,2,1,2\n"
    'Ibadan,2020/21,2,1,B,,Inf,2001,3,2,1\nIbadan,2020/21,2,2,B,,"1,300",2001,4,2,2\nIbadan,2020/21,2,2,,,,,,,\n',
    "env,rep,plot,plant,date,clone,h\nT,1,1,1,31/01/2020,A,1\nT,1,1,2,31/01/2020,A,2\nT,1,2,1,01/02/2020,B,3\n"
    "T,2,1,1,01/02/2020,B,4\nT,2,2,1,01/02/2020,A,5\n",
    "@stored\nDate of Download: 2024-01-31_10:00:00\n"
    "studyName,germplasmName,observationLevel,observationUnitDbId,observationUnitName,replicate,plotNumber,"
    "plantingDate,dry|CO_334:92,N|TREATMENT:1,colour,vigour\n"
    'T,A,plot,7,p1,1,1,2020-May-01,"3,2020-06-01 10:00|4,2020-07-01",1,red,poor\n'
    "T,A,plant,8,p1_plant_1,,1,2020-May-01,5,1,,Good\nT,B,plot,9,p2,2,2,2020-May-02,6,0,white,\n",
    "@export\nplot_name,trait,value,timeStamp,person,location,number\n"
    "p1,h,35%,2024-03-01 10:00:00,me,7.5; 3.9,1\np1,h,36,2024-03-01 10:00:00,me,,2\np2,h,tall,,,,1\n",
    "@export\nkey,plant_name,h,wet\nk1,p1_plant_1,1,true\nk2,p1_plant_2,2,false\n",
    "@typed\nline,plant no,h,colour,note\nA,3,1,1,a\nB,4,-9.0,2,b\nC,5,x,1,\n",
    "@mapped\nname,ht,entry code\nA,1,11\nB,2.5,12\n",
    '@listed\naccession;alias;date;h\nA;a1|a2;01/02/2020;1.234\nB;"""b,1""";02/02/2020;2\n',
    tabbed("<Trait> h w\nA 1 -999\nB 2 3\nC 2 4\n"),
]  # fmt: skip
RECORDS = [
    "ACCENUMB,ORIGCTY,DECLATITUDE,LONGITUDE,ELEVATION,SAMPSTAT,female,male,type\n"
    "A,NG,7.5,0035400E,200 m,300,B,0,x\nB,NA,0,0,,123,B,NA,\nA,NG,,,,,,,\n",
    "@listed\nid;country;lat;latitude;alias;remarks\nA;Peru;10°30'20\"S;-12,5;a1|a2;old\nNA;NA;;;-;\n",
    "trait,type,unit,min,max,better,levels\nh,numeric,cm,0,500,higher,\nc,ordinal,,,,,1=low/2=high\n"
    "dm|CO_334:92,,,-inf,1.5,,\nv,,,,,low,poor;good\nphoto,photo,,,,,\n",
    '@trt\n{"traits": [{"name": "h", "format": "numeric", "attributes": {"validValuesMin": "0"}},\n'
    '{"name": "c", "format": "categorical", "attributes": {"category": "1/2"}}]}',
    'accession,synonym,alias2\nA,a1,"""x;y"""\nB,b1; b2,-\n',
    "trial,location,year,latitude,design,planting_date\nT,Ibadan,2020,7.5,RCBD,2020-04-01\nU,,,,,20210501\n",
]  # fmt: skip
ANNOTATION = [
    'marker,lg,chrom,cm,pos\nm1,LG1,Chr01,0.5,"1,000"\nm2,LG1,Chr02,2,2000\nm3,2,,1,\nm3,2,,2,\nm4,,,,\n',
    "map;snp;group;position\nx;m1;1.0;0,5\nx;m2;2.0;7\ny;m1;1.0;3\n",
    "marker,chr,cm,mb\nm1,1,0.5,1.5\n.,1,2,2\n",
    "@plink\n1 m1 0.5 100\n0 m2 0 0\n2 . 1.5 300\n",
    "chrom,pos,ref,alt,gene,protein_change,sift_score\n1,5,A,G,g,A12T,0.01\n,,,,g,p.Ala1Thr,1\n",
    "protein,wt,position,mutant,ddg,method,score,effect\nt,A,12,T,-1.5,X,3,bad\nt,Gly,1,Ala,,sift,0.5,\n",
    tabbed("@sift\nCHROM POS REF ALT SIFT_SCORE SIFT_PREDICTION\n1 5 A G 0 DAMAGING\n1 6 A T NA NA\n"),
    tabbed('#pacId locusName Pfam GO arabi-defline\n1 g1 PF1,PF2 GO:1 a"b\n2 g2\n'),
    "gene,symbol,description,ec\ngene:g1,S,a kinase,1.2.3.4\ng1.v6.1,S,another,\n",
    "gene,leaf_r1,leaf_r2,Length\ng1,1,20,500\ng2,0,3,700\n__no_feature,9,9,0\n",
    "gene,tissue,rep,tpm\ng1,leaf,1,0.5\ng1,root,1,2\ng2,leaf,1,\n",
    "@counts\ngene,sample,tissue,value\ng1,a,leaf,5\ng1,b,root,-9\ng2,b,root,2\n",
    "@log\n,a,b,padj\nAT1G01010,-1.5,2,0.1\nAT1G01020,0.5,3,1\n",
    "@tissues\na,b\nAT1G01010,1.5,2\nAT1G01020,0.5,3\n",
]  # fmt: skip
NAMES = (
    "accession trial year season location rep block row col plot plant check date trait value plant_name "
    "observationUnitName observationUnitDbId observationLevel studyName person number timestamp h H "
    "colour vigour dm|CO_334:92 DM|CO_1:1 gen_new index seed_id lat long altitude harvest_date design "
    "synonyms country type male levels min max better ontology marker lg chrom cm mb pos ref alt variant "
    "gene gene_name transcript ref_aa aa_pos alt_aa sift ddg method score prediction go sample tissue tpm "
    "a_fpkm line ^a$ * cell ko"
)
CELLS = (
    "0 1 2 01 1.0 -1 -9 1,5 1.234 1,234 1'234.5 −2 1e3 1e30 1e308 1e999 ٣ ١٩٩٩ 35% <1 NA Inf nan . - A a "
    "B T t Total 2020 99999999999999999999 2020-01-31 01/02/2020 13/02/2020 02/13/2020 010220 0001-01-01 "
    "1|2 | ,2020-01-31 plot plant subplot p1_plant_1 p1_subplot_1_plant_2 poor 1=a;1=b 1;2 a;b numeric "
    "ordinal 10----S 91N A1T p.? sift İ"
)
WORDS = {"header": NAMES.split(), "body": ["", "", "", *CELLS.split()]}


def mutated(data, rng):
    """Edit cells, rows and columns, so that the table stays one; or give it other settings."""
    setting, text = _split(data)
    text = text.decode(errors="replace")
    mark = max(",;\t", key=text.count)
    rows = list(csv.reader(io.StringIO(text.replace("\0", ""), newline=""), delimiter=mark))
    top = max(range(len(rows)), key=lambda i: len(rows[i]), default=0)
    title, rows = rows[:top], rows[top:]
    if len(rows) < 2:
        return data
    for _ in range(rng.randint(1, 3)):
        width, at = max(map(len, rows)) or 1, rng.randrange(len(rows))
        rows = [row + [""] * (width - len(row)) for row in rows]
        column, words = rng.randrange(width), rng.choices(WORDS["body"], k=rng.randint(1, 3))
        match rng.choice(
            ["cell", "cell", "copy", "name", "fill", "add", "drop", "repeat", "remove", "setting"]
        ):
            case "cell":
                rows[at or -1][column] = words[0]
            case "copy":
                rows[at or -1][column] = rng.choice(rows[1:] or rows)[column]
            case "name":
                rows[0][column] = rng.choice(WORDS["header"])
            case "fill":
                for row in rows[1:]:
                    row[column] = rng.choice(words)
            case "add":
                rows = [[*rows[0], rng.choice(WORDS["header"])], *([*r, rng.choice(words)] for r in rows[1:])]
            case "drop":
                rows = [row[:column] + row[column + 1 :] for row in rows]
            case "repeat":
                rows.append(list(rows[at or -1]))
            case "remove":
                rows = rows[:at] + rows[at + 1 :] if at else rows[:2]
            case "setting":
                setting = rng.choice(["", *SETTINGS])
    csv.writer(edited := io.StringIO(), delimiter=mark, lineterminator="\n").writerows(title + rows)
    return (f"@{setting}\n" * bool(setting) + edited.getvalue()).encode()


def _split(data):
    first, _, rest = data.partition(b"\n")
    setting = first[1:].decode(errors="replace")
    return (setting, rest) if first.startswith(b"@") and setting in SETTINGS else ("", data)


def unpacked(path):
    """Write the table under the name of its setting. Return that file, its options and what is stored."""
    setting, text = _split(path.read_bytes())
    options = dict(SETTINGS.get(setting, {}))
    (path := path.with_name(options.pop("name", "table.csv"))).write_bytes(text)
    if "tissues" in options:
        (tissues := path.with_name("tissues.csv")).write_text(options["tissues"])
        options["tissues"] = str(tissues)
    known = options.pop("known", NOTHING)
    return path, options, known


def check(path):
    path, given, known = unpacked(path)
    form, options = format_of(path, None, None), AnnotationOptions(**given)
    if form == "phenotypes":
        _plots(phenotypes.read_phenotypes(path, options, known))
    elif form in CHECKS:
        CHECKS[form](path, options)


def _readings(cell):
    """Every number that a cell could stand for, whichever mark is the decimal one."""
    for part in (cell, *(repeat.rpartition(",")[0] or repeat for repeat in cell.split("|"))):
        bare = re.sub(r"[\s'%]", "", re.sub(r",\s*\d{4}-.*", "", part).replace("−", "-"))
        for text in (bare.replace(",", ""), bare.replace(".", "").replace(",", ".")):
            if re.fullmatch(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?", text):
                yield float(text)


def _plots(read):
    """Each value is on its line of the file, beside the accession of its plot."""
    rows = dict(zip(read.sheet.lines, read.sheet.cells.rows(), strict=True))
    accessions = dict(read.plots.select("plot_id", "accession").rows())
    assert len(accessions) == len(read.plots) and None not in accessions
    assert read.traits["trait"].is_unique().all() and all(read.traits["trait"])
    assert read.plots["trial_name"].null_count() in (0, len(read.plots))
    for found in read.observations.to_dicts():
        cells = list(filter(None, rows[found["line"]]))
        assert accessions[found["plot_id"]] in (None, *cells) and found["trait"] in read.traits["trait"]
        assert found["category"] or any(found["value"] in _readings(cell) for cell in cells)


def _passports(path, options):
    read = passports.read_passports(path, options)
    assert read.entries["accession"].is_unique().all() and not read.entries["accession"].null_count()
    assert not read.values.select("accession", "attribute").is_duplicated().any()
    for attribute, most in (("latitude", 90), ("longitude", 180), ("altitude", 9000)):
        assert all(abs(float(value)) <= most for value in read.values.filter(attribute=attribute)["value"])


def _traits(path, options):
    traits = dictionary.read_dictionary(path, options)[0]
    assert traits["trait"].is_unique().all() and all(traits["trait"])
    assert not (traits["min_value"] > traits["max_value"]).any()


def _map(path, options):
    rows = maps.read_map(path, options)[0]
    assert not rows.select("map", "variant").is_duplicated().any() and (rows["pos"] > 0).all()
    assert all(None not in row for row in rows.drop("pos").rows()) and rows["cm"].is_finite().all()


def _predictions(path, options):
    for row in predictions.read_predictions(path, options)[1].to_dicts():
        assert row["method"] and math.isfinite(row["score"] or 0)
        assert row["variant"] or row["alt"] or (row["protein_change"] and (row["gene"] or row["transcript"]))


def _functions(path, options):
    genes = functions.read_functions(path, options)[0]["gene"]
    assert genes.is_unique().all() and all(genes)


def _expression(path, options):
    read = expression.read_expression(path, options)
    assert read.values.shape == (read.genes.n_unique(), len(set(read.samples))) and all(read.genes)
    assert len(read.tissues) == len(read.samples) and all(read.tissues)
    assert all(
        column.is_finite().all() and (read.unit == "log" or column.min() >= 0) for column in read.values
    )


CHECKS = {
    "passports": _passports,
    "traits": _traits,
    "synonyms": synonyms.read_synonyms,
    "trials": trials.read_trials,
    "map": _map,
    "predictions": _predictions,
    "functions": _functions,
    "expression": _expression,
}
