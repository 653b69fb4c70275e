"""Compares the helices of `protein` with the TRANSMEM features of Swiss-Prot files.

python benchmarks/accuracy/membrane.py seq.dat [MORE...]
"""

import sys

from Bio import SwissProt

from warehouse.stats.genes.membrane import WINDOW, helix_centres, tendency_profile

MIN_OVERLAP = 5


def main(paths: list[str]) -> None:
    records = {record.entry_name: record for path in paths for record in SwissProt.parse(path)}
    for name, record in records.items():
        if record.data_class == "Unreviewed":  # its helices may not be annotated
            continue
        known = [
            (int(f.location.start), int(f.location.end)) for f in record.features if f.type == "TRANSMEM"
        ]
        has_signal = any(feature.type == "SIGNAL" for feature in record.features)
        left = list(known)
        starts = [centre - WINDOW // 2 for centre in helix_centres(tendency_profile(record.sequence))]
        for start in starts:
            met = [(a, b) for a, b in left if min(b, start + WINDOW) - max(a, start) >= MIN_OVERLAP]
            left = [span for span in left if span not in met[:1]]
        found = len(known) - len(left)
        print(
            name, f"annotated {len(known)} found {found} extra {len(starts) - found}", "signal" * has_signal
        )


if __name__ == "__main__":
    main(sys.argv[1:])
