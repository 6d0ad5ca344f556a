"""The workflow end to end, and what each kind of edit reruns."""

import shutil

import nibabel
import numpy as np
import pytest
import yaml
from commands import read_rows, run, write_lab, write_rows
from workflow_runs import QUICK, ROOT, pending, snakemake

from endotrace.settings.section import merged

SMALL = {
    "simulation": {"subjects": 7},
    "methods": ["paper", "homogeneous", "path"],
    "settings": QUICK,
    "batch": 3,
}
ON_A_SHEET = {"samples": "samples.csv", "methods": ["path"], "settings": QUICK, "movies": False}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("workflow")
    result = snakemake(folder, SMALL, "--cores=2")
    assert result.returncode == 0, result.stdout
    return folder


def test_a_run_makes_every_figure_and_table(finished):
    results = finished / "results"
    for number in range(1, 8):
        assert (results / f"figures/figure{number}.png").read_bytes().startswith(b"\x89PNG")
        assert (results / f"figures/figure{number}.pdf").read_bytes().startswith(b"%PDF")
    metrics = read_rows(results / "tables/metrics.csv")
    fixed = "method,fold,start,id,frame,structure,dice,mean_distance,hausdorff,unit"
    assert list(metrics[0])[:10] == fixed.split(",")
    assert len(metrics) == 3 * 3 * 4
    dice = {row["method"]: float(row["dice"]) for row in read_rows(results / "tables/summary.csv")}
    assert list(dice) == SMALL["methods"]
    assert min(dice["paper"], dice["path"]) > 0.85
    assert {row["holds"] for row in read_rows(results / "tables/claims.csv")} <= {"True", "False"}
    assert "simulated" in (results / "report.html").read_text("utf-8")
    assert len(list(results.glob("segmentations/path/*_overlay.mp4"))) == 3


def test_reordered_keys_rerun_nothing(finished):
    assert not pending(finished, SMALL | {"settings": dict(reversed(QUICK.items()))})


def test_a_level_set_edit_reruns_no_training(finished):
    jobs = pending(finished, merged(SMALL, {"settings.level_set.length_weight": 3}))
    assert (jobs["segment"], jobs["draw"]) == (2, 7)
    assert not jobs.keys() & {"simulate", "ingest", "prepare", "train"}


def test_a_variant_shares_all_but_its_own_stages(finished):
    variant = {"variants": {"narrow": {"base": "paper", "ivm": {"gamma": "1e-2"}}}}
    jobs = pending(finished, SMALL | variant)
    assert (jobs["train"], jobs["ivm"], jobs["segment"], jobs["draw"]) == (1, 1, 1, 0)


def test_a_source_edit_reruns_what_imports_it(finished, tmp_path):
    for folder in ("src", "workflow", "config"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    shutil.copy2(ROOT / "Snakefile", tmp_path)
    with (tmp_path / "src/endotrace/logistic/growing_regression.py").open("a") as source:
        source.write("\nEDITED = True\n")
    jobs = pending(finished, SMALL, root=tmp_path)
    assert (jobs["train"], jobs["ivm"], jobs["segment"]) == (2, 2, 2)

    shutil.copytree(ROOT / "src", tmp_path / "src", dirs_exist_ok=True)
    (tmp_path / "src/endotrace/report/assets/report.css").write_text("")
    assert pending(finished, SMALL, root=tmp_path).keys() == {"stamp", "write_report", "all"}


def test_going_back_to_old_settings_is_noticed_without_snakemakes_records(finished, tmp_path):
    shutil.copytree(finished / "results", tmp_path / "results")
    result = snakemake(tmp_path, SMALL | {"reference": "path"}, "--cores=1")
    assert result.returncode == 0, result.stdout
    assert read_rows(tmp_path / "results/tables/paired.csv")[0]["reference"] == "path"
    shutil.rmtree(tmp_path / ".snakemake")
    jobs = pending(tmp_path, SMALL)
    assert (jobs["tabulate"], jobs["segment"]) == (1, 0)


def test_snakemakes_own_report(finished):
    result = snakemake(finished, SMALL, "--report", "own.html")
    assert result.returncode == 0, result.stdout
    assert "figure4.png" in (finished / "own.html").read_text("utf-8")


def test_one_core_and_the_command_line_agree_with_the_workflow(finished, tmp_path, monkeypatch):
    """On the first run's cohort and split, written out as a sheet."""
    shutil.copytree(next(finished.glob("results/work/cohorts/*")), tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    scored = [
        r for r in read_rows(finished / "results/tables/metrics.csv") if r["method"] == "path"
    ]
    tested = {row["id"] for row in scored}
    rows = read_rows("samples.csv")
    write_rows(
        "samples.csv", [r | {"split": "test" if r["id"] in tested else "train"} for r in rows]
    )
    result = snakemake(tmp_path, ON_A_SHEET, "--cores=1", "tabulate")
    assert result.returncode == 0, result.stdout
    assert read_rows("results/tables/metrics.csv") == scored

    (tmp_path / "quick.yaml").write_text(yaml.safe_dump(QUICK))
    for method in ("path", "paper"):
        train = ("train", "samples.csv", "--model", f"{method}.h5", "--config", "quick.yaml")
        assert run(*train, "--method", method).status == 0
        segment = ("segment", "samples.csv", "--model", f"{method}.h5", "--out", method)
        assert run(*segment, "--no-movies", "--jobs=1").status == 0
        for name in tested:
            ours = nibabel.load(f"{method}/{name}.nii.gz")
            theirs = nibabel.load(finished / f"results/segmentations/{method}/{name}.nii.gz")
            np.testing.assert_array_equal(ours.dataobj, theirs.dataobj)


def test_a_misspelt_setting_stops_the_run_with_one_line(tmp_path):
    result = snakemake(tmp_path, {"settings": {"ivm": {"gama": 1}}}, "--cores=1")
    assert result.returncode == 2
    assert "unknown setting 'gama' (did you mean 'gamma'?)" in result.stdout
    assert "Traceback" not in result.stdout


def test_a_mismatched_mask_stops_the_run_before_any_training(tmp_path):
    write_lab(tmp_path)
    nibabel.Nifti1Image(np.eye(90, dtype="u1"), np.eye(4)).to_filename(tmp_path / "masks/s5.nii.gz")
    result = snakemake(tmp_path, ON_A_SHEET, "--cores=2")
    assert result.returncode != 0
    assert any(
        line.startswith("Error: ") and "s5.nii.gz" in line for line in result.stdout.split("\n")
    )
    assert not (tmp_path / "results/work/stages").exists()


def test_a_sweep_and_a_corrective_variant_reach_the_report(finished, tmp_path):
    shutil.copytree(finished / "results/work", tmp_path / "results/work")
    corrective = {
        "stages": 1,
        "stacked": False,
        "frames": 16,
        "samples": 500,
        "boosting.stumps": 20,
    }
    overlay = {
        "methods": [],
        "variants": {"corrected": {"base": "path", "corrective": corrective}},
        "sweeps": {"calm": {"methods": "path", "setting": "fusion.steadiness", "values": ["5e-1"]}},
        "movies": False,
    }
    result = snakemake(tmp_path, SMALL | overlay, "--cores=2")
    assert result.returncode == 0, result.stdout
    results = tmp_path / "results"
    assert [row["value"] for row in read_rows(results / "sweeps/calm.csv")] == ["0.5"]
    assert float(read_rows(results / "tables/complexity.csv")[0]["complexity_nats"]) > 0
    page = (results / "report.html").read_text("utf-8")
    assert "Sweep: calm" in page
    assert "Complexity" in page
