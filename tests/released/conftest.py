import tarfile
from pathlib import Path

import pytest


@pytest.fixture
def format_1(tmp_path, monkeypatch):
    """The working folder, with what make_format_1.py stored."""
    with tarfile.open(Path(__file__).with_name("format-1.tar.xz")) as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)  # from Python 3.11.4
        archive.extractall(tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path
