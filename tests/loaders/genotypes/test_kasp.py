import pytest

from tests.loaders.genotypes.marker_files import NONE, opened
from tests.support import write
from warehouse.errors import InputError

LGC = """KBiosciences genotyping report,,,
Export version,1.3,,
,,,
Statistics,,,
SNP,Plate,Y,Het,X
{statistics}
SNPs,,,
SNPID,SNPNum,AlleleY,AlleleX
gap,1,AC,-
snp,2,C,T
,,,
Scaling,,,
DaughterPlate,SNPNum,Xmin,Xmax
snp,2,0.2,2.8
Data,,,
DaughterPlate,MasterPlate,MasterWell,Call,X,Y,SNPID,SubjectID,,
d,p1,A01,-:-,2,0,gap,007,,
d,p1,B01,AC:-,1,1,gap,check,,
d,p1,C01,AC:AC,0,2,gap,check,,
d,p1,D01,NTC,0,0,gap,NTC,,
d,p1,E01,Unused,0,0,gap,,,
d,p1,C01,Bad,0,0,snp,check,,
d,p1,B01,T:C,1,1,snp,check,,
e,p1,B01,?,0,0,snp,check,,
d,p2,A01,C:C,0,2,snp,007,,
""".format(statistics="snp,p1,1,1,0\n" * 60)
GRID = "SampleName.LabID,S2_70,snpX02\n15.230.A01,G:T,C:C\n15.230.A02,T:T,?\nt1|||B.A03,Uncallable,A:C\n"
INFO = (
    "IntertekSNPID,CustomerSNPID,Reference,Alternate,Chromosome,Position\n"
    "snpX01,S2_70,T,G,S02,70\nsnpX02,S3_9,A,C,,\n"
)
LONG = "MarkerName,SampleName,SNPcall\n"


def test_lgc_export_with_a_deletion_water_and_replicates(tmp_path):
    file = opened(write(tmp_path / "k.csv", LGC))
    assert (file.samples, file.accessions) == (["007", "check", "check#2"], ["007", "check", "check"])
    assert (file.ref, file.alt, file.is_indel) == (["-", "T"], ["AC", "C"], [True, False])
    assert file.dosage.tolist() == [[0, 1, 2], [2, 1, NONE]]
    assert file.sample_attributes == {"plate": ["p1; p2", "p1", "p1"], "well": ["A01", "B01", "C01"]}


def test_a_well_whose_assays_disagree_is_missing(tmp_path):
    file = opened(write(tmp_path / "k.csv", LGC.replace("B01,?", "B01,T:T")))
    assert file.dosage[1, 1] == NONE
    assert file.tallies["conflicts"] == 1


def test_intertek_grid_with_and_without_its_marker_file(tmp_path):
    path = write(tmp_path / "k.csv", GRID)
    file = opened(path, marker_map=write(tmp_path / "info.csv", INFO))
    assert (file.variant, file.pos, file.alt) == (["S2_70", "S3_9"], [70, None], ["G", "C"])
    assert file.accessions == ["15.230", "15.230", "B"]
    assert file.dosage.tolist() == [[1, 0, NONE], [2, NONE, 1]]
    alone = opened(path)
    assert (alone.alt, alone.dosage[0].tolist()) == (["T", "C"], [1, 2, NONE])
    assert alone.notes.of("alleles_not_listed")


@pytest.mark.parametrize(
    ("calls", "alleles", "dosages"),
    [
        (["X:X", "Y:X", "Y:Y"], ("<X>", "<Y>"), [0, 1, 2]),
        (["A:A:A:G", "G:G", "a:g:g:g"], ("A", "G"), [1, 4, 3]),
        (["T:T", "", "T:T"], ("T", None), [0, NONE, 0]),
    ],
)
def test_long_form(tmp_path, calls, alleles, dosages):
    file = opened(write(tmp_path / "k.csv", LONG + "".join(f"m,s{i},{c}\n" for i, c in enumerate(calls))))
    assert ((file.ref[0], file.alt[0]), file.dosage[0].tolist()) == (alleles, dosages)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (LGC.replace("T:C", "A:G"), "snp has the call A:G, but its alleles are T and C"),
        (LONG + "m,a,A:C\nm,b,G:G\n", "line 3: m has the call G:G"),
        (LONG + "m,a,A:G\nm,b,X:X\n", "line 3: m has the call X:X, but its alleles are A and G"),
        (LONG + "m,a,maybe\n", "line 2: 'maybe' is not a KASP call"),
        (LONG + "m,,A:C\n", "line 2: the row names no sample"),
        (LONG + "m,a,A:C\nm,b,A:A:A:C\n", "line 2: .* no dosage at ploidy 4"),
        (LONG, "no sample follows"),
        (GRID + "C.A04,T:T\n", "line 5: the row has 2 cells"),
    ],
)
def test_bad_results_are_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        opened(write(tmp_path / "k.csv", text))
