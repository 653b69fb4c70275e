"""ΔΔG with the extra `proteins`, and the smallest ESM-2. Importing torch is slow, so CI uses one process."""

import http.server
import os
import shutil
import subprocess
import sys
import threading

import numpy as np
import pytest

from benchmarks.accuracy import stability as study
from tests.analytics.genes.proteins import GFP
from tests.reference_files import fasta_text
from tests.support import real, write
from warehouse.analytics.genes.protein import esm
from warehouse.analytics.genes.protein.stability import BUILT_IN, ChosenModel, predict
from warehouse.errors import DataError
from warehouse.stats.genes.alignments import AMINO_ACIDS
from warehouse.stats.genes.stability import substitutions_of

SMALLEST = "facebook/esm2_t6_8M_UR50D"


@pytest.fixture(scope="module")
def folder():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(esm, "PACKAGES", ("torch", "transformers"))
        try:
            if not esm.is_installed():
                raise DataError("The extra `proteins` is not installed.")
            found = esm.cached_folder(SMALLEST) or esm.download(SMALLEST)
        except DataError as error:
            (pytest.fail if os.environ.get("WAREHOUSE_REQUIRE_PROTEINS") else pytest.skip)(error.message)
        yield found


@pytest.fixture(scope="module")
def model(folder):
    return esm.LanguageModel(folder)


def predicted(model, protein, changes):
    return predict(changes, protein, np.zeros((len(protein), 20)), model and ChosenModel("esm", model), [])[0]


def test_the_shipped_coefficients_fit_the_measurements(model):
    """These proteins were in training, so this tests the path from the weights, and not the accuracy."""
    measured = study.read_measurements(real("protein-stability"))
    for name, sequence, is_own, changes in measured.by_protein():
        if name in ("1A2P", "1EY0"):
            found = (predicted(used, sequence, changes)["predicted_ddg"] for used in (model, None))
            errors, built_in_errors = (values.to_numpy() - measured["ddg"][is_own] for values in found)
            assert (errors**2).mean() < 0.9 * (built_in_errors**2).mean()


def test_scores_are_the_log_odds_that_transformers_gives(folder, model):
    from transformers import EsmForMaskedLM, EsmTokenizer

    tokenizer, protein = EsmTokenizer.from_pretrained(folder), GFP[:60]
    logits = EsmForMaskedLM.from_pretrained(folder)(**tokenizer(protein, return_tensors="pt")).logits[0]
    names, token = ["W57G", "M1A", "L60P"], tokenizer.convert_tokens_to_ids
    odds = [(logits[int(n[1:-1]), token(n[-1])] - logits[int(n[1:-1]), token(n[0])]).item() for n in names]
    found = predicted(model, protein, substitutions_of(names))["esm_score"]
    assert found.to_list() == pytest.approx(np.array(odds) / np.log(2), abs=0.006)  # they are rounded


def test_a_long_protein_is_read_in_windows(model, monkeypatch):
    monkeypatch.setattr(esm, "WINDOW", 40)
    protein = GFP[:50] + "UJ" + GFP[52:100]
    found = model.embed(protein, np.array([99, 0, 50]))
    for row, (start, place) in enumerate([(60, 39), (0, 0), (40, 10)]):
        alone = model.embed(protein[start : start + 40], np.array([place]))
        assert found.states[row] == pytest.approx(alone.states[0], abs=1e-5)
    assert np.exp(found.log_probabilities).sum(axis=1) == pytest.approx([1] * 3, abs=1e-5)
    assert found.log_probabilities.shape == (3, len(AMINO_ACIDS))


def test_coefficients_follow_the_weights_and_results_their_files(wh, tmp_path, folder, model):
    from safetensors.numpy import load_file, save_file

    def run(**options):
        rows = wh.run("protein", protein="gfp", mutation="W57G", plots=False, **options)
        assert len(rows) == 60
        return wh.sql("from protein_mutations natural join protein_models").row(0, named=True)

    wh.load(write(tmp_path / "set.faa", fasta_text({"gfp": GFP[:60]})))
    by_name = run(esm_model=SMALLEST)
    assert (by_name["ddg_model"], by_name["esm_sha256"]) == (SMALLEST, model.sha256)
    copy, weights = shutil.copytree(folder, tmp_path / "copy"), load_file(folder / esm.WEIGHTS)
    save_file(weights, copy / esm.WEIGHTS, {"format": "pt", "saved": "again"})
    resaved = run(esm_folder=str(copy))
    assert resaved["predicted_ddg"] == by_name["predicted_ddg"] and resaved["esm_sha256"] != model.sha256

    tuned = "esm.encoder.layer.5.output.dense.weight"
    save_file(weights | {tuned: weights[tuned] * 1.05}, copy / esm.WEIGHTS, {"format": "pt"})
    assert wh.status().filter(kind="result")["state"].to_list() == ["stale"]
    other = run(esm_folder=str(copy))
    assert wh.notes.of("esm_not_fitted") and other["esm_score"] is not None
    assert (other["ddg_model"], other["predicted_ddg"]) == (BUILT_IN, run(esm_model="none")["predicted_ddg"])

    save_file({key: value for key, value in weights.items() if key != tuned}, copy / esm.WEIGHTS)
    with pytest.raises(DataError, match="lacks some"):
        esm.LanguageModel(copy)
    write(copy / esm.WEIGHTS, "not weights")
    with pytest.raises(DataError, match="cannot be read"):
        esm.LanguageModel(copy)
    (copy / esm.WEIGHTS).rename(copy / "pytorch_model.bin")
    with pytest.raises(DataError, match=r"model\.safetensors"):
        run(esm_folder=str(copy))


def test_a_failed_download_is_one_request_and_checks_make_none(wh, tmp_path, folder):
    requests = []

    class Refusing(http.server.BaseHTTPRequestHandler):
        def do_HEAD(self):
            requests.append((self.path, "torch" in self.headers["User-Agent"]))  # that would be telemetry
            self.close_connection = True

        do_GET = do_HEAD

    wh.load(write(tmp_path / "set.faa", fasta_text({"gfp": GFP})))
    program = f"""
import sys, warehouse, huggingface_hub.constants
wh = warehouse.Warehouse(sys.argv[1])
wh.run("protein", protein="gfp", mutation="W57G", plots=False, esm_model="{SMALLEST}")
assert wh.status().filter(kind="result")["state"].to_list() == ["fresh"] and wh.refresh().is_empty()
assert not sys.modules.keys() & {{"torch", "transformers"}}
"""
    with http.server.HTTPServer(("127.0.0.1", 0), Refusing) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        hub = {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_HUB_CACHE": str(tmp_path / "hub")}
        environment = os.environ | hub | {"no_proxy": "127.0.0.1", "HF_HUB_OFFLINE": "0", "HF_TOKEN": ""}
        environment |= dict.fromkeys(("HF_HUB_DISABLE_TELEMETRY", "DISABLE_TELEMETRY", "DO_NOT_TRACK"), "0")
        subprocess.run([sys.executable, "-c", program, wh.path], env=environment, check=True)
        server.shutdown()
    assert requests == [(f"/{SMALLEST}/resolve/main/config.json", False)]
    assert wh.sql("select ddg_model, esm_source from protein_models").rows() == [(BUILT_IN, None)]
