"""Sequences for the tests of `sequences`, `phylogeny` and `protein`."""

import random

from warehouse.stats.genes.alignments import AMINO_ACIDS

# Sequences from UniProtKB (CC BY 4.0): P02945 and P42212. The helices, as first and last residue,
# are those of TMHMM's set of 160 proteins of known topology (Sonnhammer, von Heijne and Krogh 1998).
BACTERIORHODOPSIN = (
    "MLELLPTAVEGVSQAQITGRPEWIWLALGTALMGLGTLYFLVKGMGVSDPDAKKFYAITTLVPAIAFTMYLSMLLGYGLTMVPFGGEQNPIYWARYADWL"
    "FTTPLLLLDLALLVDADQGTILALVGADGIMIGTGLVGALTKVYSYRFVWWAISTAAMLYILYVLFFGFTSKAESMRPEVASTFKVLRNVTVVLWSAYPV"
    "VWLIGSEGAGIVPLNIETLLFMVLDVSAKVGFGLILLRSRAIFGEAEAPEPSAGDGAAATSD"
)
ITS_HELICES = [(23, 42), (57, 76), (95, 114), (121, 140), (148, 167), (191, 210), (217, 236)]
GFP = (
    "MSKGEELFTGVVPILVELDGDVNGHKFSVSGEGEGDATYGKLTLKFICTTGKLPVPWPTLVTTFSYGVQCFSRYPDHMKQHDFFKSAMPEGYVQERTIFF"
    "KDDGNYKTRAEVKFEGDTLVNRIELKGIDFKEDGNILGHKLEYNYNSHNVYIMADKQKNGIKVNFKIRHNIEDGSVQLADHYQQNTPIGDGPVLLPDNHY"
    "LSTQSALSKDPNEKRDHMVLLEFVTAAGITHGMDELYK"
)


def evolved(root, depth, rate, seed, alphabet=AMINO_ACIDS, fixed=(), indels=True):
    """Evolve along a balanced tree. A leaf's name is its path, such as 010; `fixed` places never change."""
    rng, rows = random.Random(seed), {"": list(root)}
    free = [at for at in range(len(root)) if at not in fixed]
    for _ in range(depth):
        rows = {path + side: row.copy() for path, row in rows.items() for side in "01"}
        for row in rows.values():
            for at in rng.sample(free, round(rate * len(root))):
                row[at] = rng.choice(alphabet) * bool(row[at])
            if indels:
                row[rng.choice(free)] = rng.choice(["", "".join(rng.choices(alphabet, k=3))])
    return {path: "".join(row) for path, row in rows.items()}
