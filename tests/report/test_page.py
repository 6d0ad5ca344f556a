import numpy as np
import pytest
from made_up_results import StoredRun, disc_clip
from PIL import Image

from endotrace.report.page import ReportFigure, write_report


def page_of(folder, sources, **more):
    run = StoredRun(folder)
    for number, source in enumerate(sources):
        sequence, tracing = disc_clip(f"clip{number}")
        run.add("mine", sequence, None, tracing.labels, columns={"source": source})
    record = {"settings": {"ivm": {"gamma": 0.001}}, "seed": 41, "checksums": {"a.nii": "ab" * 32}}
    path = folder / "report.html"
    write_report(path, outcomes=run.outcomes, metrics=run.metrics, tables={}, **record, **more)
    return path.read_text(encoding="utf-8")


def test_a_run_without_claims_figures_or_tracings_is_still_recorded(tmp_path):
    page = page_of(tmp_path, ["clinic"])
    for fact in "gamma", "seed 41", "ab" * 32, f"<td>{np.__version__}<", "not a medical device":
        assert fact in page
    assert "nothing is scored" in page
    assert "simulated" not in page
    assert 'id="claims"' not in page


@pytest.mark.parametrize(
    ("sources", "notice"),
    [(["simulated"], "The data is simulated"), (["simulated", ""], "1 of the 2 sequences")],
)
def test_simulated_data_is_called_simulated(tmp_path, sources, notice):
    assert notice in page_of(tmp_path, sources)


def test_a_caption_is_read_from_its_file(tmp_path):
    Image.new("RGBA", (8, 8)).save(tmp_path / "figure.png")
    (tmp_path / "caption.rst").write_text("θ over time.\n\nSecond.\n", encoding="utf-8")
    figure = ReportFigure("Figure 1", tmp_path / "figure.png", tmp_path / "caption.rst")
    assert "<p>θ over time.</p><p>Second.</p>" in page_of(tmp_path, [""], figures=[figure])
