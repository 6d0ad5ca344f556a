import importlib.util
import os
import shutil
import subprocess
import sys
import time

import pytest
from commands import contents, edit_rows, read_rows, run

CLICK_COLUMNS = ("centre_x", "centre_y", "toward_x", "toward_y")


@pytest.fixture
def display(monkeypatch):
    for tool in ("Xvfb", "xdotool"):
        if not shutil.which(tool):
            pytest.skip(f"{tool} is not installed")
    if not importlib.util.find_spec("_tkinter"):
        pytest.skip("this Python has no tkinter")
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1024x768x24", "-nolisten", "tcp"]
    with subprocess.Popen([*command, "-noreset"], stdout=subprocess.PIPE, text=True) as server:
        monkeypatch.setitem(os.environ, "DISPLAY", f":{server.stdout.readline().strip()}")
        yield
        server.terminate()


def xdotool(*arguments):
    command = ["xdotool", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=True, timeout=90).stdout


def act(title, *actions):
    """Wait for the window to show a clip, then click at (x, y) pairs and press keys."""
    window = xdotool("search", "--sync", "--onlyvisible", "--name", f"endotrace: {title}").split()[
        0
    ]
    time.sleep(0.2)
    for action in actions:
        if isinstance(action, str):
            xdotool("key", action)
        else:
            xdotool("mousemove", "--window", window, *action, "click", 1)


def clicking(*steps):
    command = [sys.executable, "-m", "endotrace", "click", "samples.csv"]
    with subprocess.Popen(command) as process:
        try:
            for step in steps:
                act(*step)
            assert process.wait(60) == 0
        finally:
            process.kill()
    return {row["id"]: row for row in read_rows("samples_clicks.csv")}


def test_clicks_go_to_a_copy_and_a_second_run_carries_on(lab, display):
    for name in ("s1", "s2", "s3"):
        edit_rows(name, **dict.fromkeys(CLICK_COLUMNS, ""))
    before, original = contents(lab), read_rows("samples.csv")
    clicking(
        ("s1", (10, 10), (90, 90)),
        ("s2", "BackSpace"),
        ("s1", (50, 50), "BackSpace", "Right", (322, 162), (322, 162), (482, 162)),
        ("s2", "s"),
        ("s3", (5, 5), "q"),
    )
    rows = clicking(("s2", (162, 322), (162, 34)), ("s3", "Escape"))

    # 140 pixels are shown as 640, so pixel 70 spans 320 to 324.6.
    for name, expected in (("s1", [70, 35, 105, 35]), ("s2", [35, 70, 35, 7])):
        assert [float(rows[name][c]) for c in CLICK_COLUMNS] == pytest.approx(expected, abs=0.15)
    assert [rows[row["id"]] == row for row in original] == [True, False, False, True, True, True]
    assert contents(lab).items() > before.items()


@pytest.mark.parametrize("out", ["samples.csv", "edited.csv"])
def test_neither_the_sheet_nor_an_edited_copy_is_replaced(lab, out):
    (lab / "edited.csv").write_text((lab / "samples.csv").read_text().replace("007", "008"))
    before = contents(lab)
    result = run("click", "samples.csv", "--all", "--out", out)
    assert (result.status, len(result.errors)) == (2, 1)
    assert out in result.errors[0]
    assert contents(lab) == before


@pytest.mark.skipif(sys.platform != "linux", reason="only X11 can be without a display")
def test_no_display_is_one_line(lab, monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    result = run("click", "samples.csv", "--all")
    (line,) = result.errors
    assert (result.status, "window" in line) == (2, True)
