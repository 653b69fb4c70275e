"""The shared simulator with one more preset: presets.py SIMULATOR PRESET FOLDER --seed N"""

import runpy
import sys
from dataclasses import replace

if __name__ == "__main__":
    simulator = runpy.run_path(sys.argv.pop(1))
    presets = simulator["PRESETS"]
    # As in cassava-10x, clones and SNPs each grow by the root of ten.
    presets["yam-10x"] = replace(presets["yam"], clones=547, snps=431_485, plots=8_200, trials=20)
    simulator["main"]()
