import numpy as np
from commands import edit_rows, run
from PIL import Image

from endotrace.plots import contact_sheet


def yellow_pixels(path):
    picture = np.asarray(Image.open(path), int)
    return np.count_nonzero(picture[..., 0] - picture[..., 2] > 100)


def test_a_sound_sheet_is_drawn_with_its_tracings_page_by_page(lab, monkeypatch):
    monkeypatch.setattr(contact_sheet, "CLIPS_PER_PAGE", 5)
    edit_rows("s5", mask="")
    result = run("check", "samples.csv")
    assert (result.status, result.errors) == (0, [])
    assert yellow_pixels("samples_check.png") > 1000
    assert yellow_pixels("samples_check_2.png") == 0


def test_every_problem_is_listed_at_once(lab):
    edit_rows("s0", image="gone.nii.gz")
    edit_rows("s1", es_frame="first")
    edit_rows("s2", es_frame=4, ed_frame=1)
    (lab / "images/s3.nii.gz").write_text("text")
    edit_rows("s4", mask="images/s5.nii.gz")
    result = run("check", "samples.csv", "--out", "seen.png")
    assert result.status == 1
    causes = ("gone.nii.gz", "first", "swapped", "s3.nii.gz", "s5.nii.gz")
    assert [cause in line for cause, line in zip(causes, result.errors, strict=True)] == [True] * 5
    assert yellow_pixels("seen.png") > 200


def test_only_an_earlier_contact_sheet_is_replaced(lab):
    Image.new("L", (20, 20)).save("photo.png")
    statuses = [
        run("check", "samples.csv", "--out", out).status for out in ("a.png", "a.png", "photo.png")
    ]
    assert statuses == [0, 0, 2]


def test_a_sheet_that_cannot_be_read_is_bad_input(lab):
    result = run("check", "absent.csv")
    assert (result.status, len(result.errors)) == (2, 1)
