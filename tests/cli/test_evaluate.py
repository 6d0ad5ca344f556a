import shutil

import numpy as np
import pytest
from commands import contents, edit_rows, read_rows, run, subject

EVALUATE = ("evaluate", "samples.csv", "--out", "scores.csv", "--masks")


def dice_by_id():
    rows = read_rows("scores.csv")
    return {r["id"]: np.mean([float(o["dice"]) for o in rows if o["id"] == r["id"]]) for r in rows}


def test_the_tracings_score_perfectly_against_themselves(lab):
    result = run(*EVALUATE, "masks")
    assert result.status == 0
    assert "Dice 1.000, mean distance 0.00" in result.out
    assert "(12 frames of 3 clips, 0 failed)" in result.out
    assert "Ejection fraction: mean absolute error 0.0 points" in result.out
    assert read_rows("scores.csv")[0]["site"] == "007"


def test_a_missing_or_mismatched_mask_is_a_counted_failure(lab):
    shutil.copytree("masks", "other", ignore=shutil.ignore_patterns("s3*", "s4*"))
    np.save("other/s4.npy", np.ones((4, 30, 30), np.uint8))
    result = run(*EVALUATE, "other")
    assert (result.status, len(result.errors)) == (1, 2)
    assert dice_by_id() == {"s3": 0, "s4": 0, "s5": 1}
    assert "Dice 0.333" in result.out
    assert "8 failed" in result.out


@pytest.mark.parametrize(("values", "options"), [((0, 255), ()), ((1, 3), ("--label", "3"))])
def test_another_tools_masks(lab, values, options):
    (lab / "other").mkdir()
    edit_rows("s3", split="train")
    edit_rows("s4", split="train")
    cavity = subject(5)[1].labels[[1, 1, 2, 3]] == 1
    np.save("other/s5.npy", np.where(cavity, values[1], values[0]).astype(np.uint8))
    assert run(*EVALUATE, "other", *options).status == 0
    rows = read_rows("scores.csv")
    assert [row["dice"] == "1" for row in rows] == [False, True, True, True]
    areas = (subject(5)[1].labels == 1).sum(axis=(1, 2))
    error = 100 * (areas[0] - areas[1]) / areas[3]
    assert float(rows[0]["fac_error"]) == pytest.approx(error, abs=0.01)


def test_an_unknown_label_map_is_not_guessed_at(lab):
    np.save("masks/s4.npy", subject(4)[1].labels * 2 + 1)
    (lab / "masks/s4.nii.gz").unlink()
    edit_rows("s4", mask="masks/s4.npy", label=3)
    result = run(*EVALUATE, "masks")
    assert result.status == 1
    assert "--label" in result.errors[0]


def test_training_subjects_are_left_out_of_the_summary(lab):
    edit_rows(split="")
    run("segment", "samples.csv", "--model", "model.h5", "--out", "out", "--no-movies", "--jobs=1")
    shutil.copytree("out", "copied", ignore=shutil.ignore_patterns(".*"))
    (lab / "out/measurements.csv").unlink()
    for folder in ("out", "copied"):
        result = run(*EVALUATE, folder)
        held_out = np.mean([dice_by_id()[name] for name in ("s3", "s4", "s5")])
        assert f"Dice {held_out:.3f}" in result.out
        assert "3 clips left out" in result.out
        assert len(dice_by_id()) == 6


def test_masks_of_two_runs_are_pointed_out(lab):
    options = ("--model", "model.h5", "--out", "out", "--no-movies", "--jobs=1")
    run("segment", "samples.csv", *options)
    assert "different" not in run(*EVALUATE, "out").out
    run("segment", "images/s3.nii.gz", *options, "--no-clicks")
    assert "different models, options" in run(*EVALUATE, "out").out


def test_a_view_can_be_given_for_the_ejection_fraction(lab):
    edit_rows(view="")
    assert "Ejection fraction:" not in run(*EVALUATE, "masks").out
    assert "Ejection fraction:" in run(*EVALUATE, "masks", "--view", "a4c").out


@pytest.mark.parametrize(
    ("masks", "out"), [("masks", "samples.csv"), ("masks", "masks/s3.nii.gz"), ("absent", "a.csv")]
)
def test_bad_input_changes_nothing(lab, masks, out):
    before = contents(lab)
    result = run("evaluate", "samples.csv", "--masks", masks, "--out", out)
    assert (result.status, len(result.errors)) == (2, 1)
    assert contents(lab) == before


def test_only_earlier_scores_are_replaced(lab):
    shutil.copy("samples.csv", "scores.csv")
    assert run(*EVALUATE, "masks").status == 2
    assert read_rows("scores.csv") == read_rows("samples.csv")
    (lab / "scores.csv").unlink()
    assert [run(*EVALUATE, "masks").status for _ in range(2)] == [0, 0]
