import shutil

import pytest
from commands import run, write_lab


@pytest.fixture(scope="session")
def trained_lab(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    write_lab(folder)
    sheet, model = folder / "samples.csv", folder / "model.h5"
    result = run("train", sheet, "--model", model, "--method", "mean-shape")
    assert result.status == 0, result.errors
    return folder


@pytest.fixture
def lab(trained_lab, tmp_path, monkeypatch):
    """The working folder, with a sheet, its files and model.h5 that a test may spoil."""
    shutil.copytree(trained_lab, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path
