"""Fits the models of ΔΔG, and writes warehouse/analytics/genes/protein/coefficients.json. Run from the root:

    python -m tools.fit_stability MEASUREMENTS --profiles FOLDER [--cache FOLDER]

It needs the extra `proteins`. benchmarks/accuracy/stability.py describes the inputs. If the coefficients
change, raise the revision of `protein`.
"""

import json

from benchmarks.accuracy import stability as study
from warehouse.analytics.genes.protein.stability import BUILT_IN, COEFFICIENTS
from warehouse.stats.genes import stability

ABOUT = (
    "Written by tools/fit_stability.py. Negative ΔΔG destabilises. Fitted to measurements from FireProtDB "
    "(Stourac et al. 2021) as curated by Dieckhaus et al. (2024), and to the profiles of ACDC-NN (University "
    "of Turin). Both repositories have the MIT licence."
)


def fitted(ridge, measured, **more):
    accuracy = study.accuracy(ridge.held_out(), measured)
    return accuracy | more | {"coefficients": ridge.fit().round(6).tolist()}


def main():
    arguments = study.parse_arguments(__doc__, needs_profiles=True)
    measured = study.read_measurements(arguments.measurements)
    ridge = study.Ridge(stability.substitution_features(measured.changes), measured)
    slope = ridge.slope(study.profile_scores(arguments.profiles, measured)[0])
    models = {BUILT_IN: fitted(ridge, measured, profile_coefficient=round(slope, 6))}
    for name in study.ESM_MODELS:
        model = study.load_esm(name)
        features = stability.embedding_features(
            measured.changes, study.embedded(model, measured, arguments.cache)
        )
        identity = {"weights_sha256": model.sha256, "signature": model.signature().round(5).tolist()}
        models[name] = fitted(study.Ridge(features, measured), measured, **identity)
    lines = ",\n".join(f"{json.dumps(name)}: {json.dumps(fit)}" for name, fit in models.items())
    text = f'{{"about": {json.dumps(ABOUT)}, "models": {{\n{lines}\n}}}}\n'
    COEFFICIENTS.write_text(text, encoding="utf-8", newline="")


if __name__ == "__main__":
    main()
