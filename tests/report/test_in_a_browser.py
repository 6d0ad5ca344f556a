import html
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest
from made_up_results import StoredRun, disc_clip, discs
from PIL import Image

from endotrace.evaluation.summary import summary_table
from endotrace.report.page import ReportFigure, write_report

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
MARKUP = "</script></pre>\"'><marquee>{{ 7*7 }} &amp; é"

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="there is no chromium on PATH")


def write_example(folder):
    run = StoredRun(folder)
    radii = {"007": ([14, 17, 22], [5, 5, 5]), MARKUP: ([14, 10, 22], [14, 18, 22])}
    for name, (of_path, of_other) in {"untraced": ([9] * 3, [9] * 3), **radii}.items():
        sequence, tracing = disc_clip(name, notes=(MARKUP,))
        tracing = tracing if name in radii else None
        columns = {"source": "simulated", MARKUP: MARKUP}
        run.add(MARKUP, sequence, tracing, discs(of_other), columns=columns, flags=(MARKUP,))
        run.add("path", sequence, tracing, discs(of_path), columns=columns)
    Image.new("RGB", (40, 20)).save(folder / "figure.png")
    write_report(
        folder / "report.html",
        outcomes=run.outcomes,
        metrics=run.metrics,
        tables={MARKUP: summary_table(run.metrics)},
        claims=pd.DataFrame({"claim": [MARKUP], MARKUP: [True]}),
        figures=[ReportFigure(MARKUP, folder / "figure.png", MARKUP)],
        settings={"samples": MARKUP},
        seed=0,
        checksums={MARKUP: "0" * 64},
    )


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    write_example(folder)
    driver = Path(shutil.copy(Path(__file__).with_name("driver.html"), folder))
    command = [
        *(CHROMIUM, "--headless", "--disable-gpu", "--disable-quic", "--no-first-run"),
        *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
        *(f"--user-data-dir={folder / 'profile'}", "--allow-file-access-from-files", "--dump-dom"),
        *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
        driver.as_uri(),
    ]
    page = subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()
    return json.loads(html.unescape(re.search(r'<pre id="seen">(.*?)</pre>', page, re.S)[1]))


def test_the_worst_case_comes_first_and_opens_on_its_worst_frame(seen):
    assert [case["id"] for case in seen["opened"]] == [MARKUP, "007", "untraced"]
    assert seen["opened"][0]["position"] == ["Frame 2 of 3"]
    assert seen["opened"][2]["dice"] == "not scored"


def test_the_slider_changes_the_picture_and_contours_of_its_own_case(seen):
    before, after = seen["opened"][0], seen["slid"][0]
    assert after["position"] == ["Frame 3 of 3, ED"]
    assert after["picture"] != before["picture"]
    assert after["widths"][1] / before["widths"][1] == pytest.approx(22 / 10, rel=0.05)
    assert seen["slid"][1:] == seen["opened"][1:]


def test_contours_toggle_in_every_case(seen):
    assert [case["layers"] for case in seen["opened"]] == [["0", "2"], ["0", "2"], ["2"]]
    assert [case["layers"] for case in seen["toggled"]] == [["1", "2"]] * 3


def test_cases_can_be_ordered_by_another_method(seen):
    assert [case["id"] for case in seen["reordered"]] == ["007", MARKUP, "untraced"]
    assert seen["reordered"][1]["dice"] == "Dice 1.000"


def test_users_text_stays_text(seen):
    assert "marquee" not in seen["tags"]
    assert seen["tags"].count("script") == 1
    assert f"{MARKUP}: {MARKUP}" in seen["text"]


def test_the_page_needs_no_other_file(seen):
    assert {address for address in seen["addresses"] if address[0] != "#"} == {"data:"}
    assert seen["figureWidths"] == [40]
