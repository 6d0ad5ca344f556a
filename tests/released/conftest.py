import tarfile
from pathlib import Path

import pytest


@pytest.fixture
def format_1(tmp_path, monkeypatch):
    """The working folder, with what make_format_1.py stored."""
    with tarfile.open(Path(__file__).with_name("format-1.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    return tmp_path
