"""The results folder's plainly named files: which key each has, and whether it is ours to replace.

Snakemake's own records can be deleted, and know nothing of the sources. So each result has a
record beside it, and depends on a stamp that is newer than the result just when it is stale.
"""

import json
import os
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from endotrace.atomic import atomic_path
from endotrace.errors import InputError
from endotrace.experiment.keys import key_of
from endotrace.io.fingerprint import checksum

PLACES = ("figures", "tables", "sweeps", "segmentations", "report.html")
RECORDS = ".records"
_BEING_WRITTEN = ""
"""In place of a checksum, so that whatever a killed job leaves is known to be ours."""


@dataclass(frozen=True)
class Result:
    """The files that one job puts in the results folder."""

    folder: Path
    name: str
    key: str = ""

    @property
    def stamp(self) -> Path:
        return Path(".snakemake/endotrace", key_of((), self.folder), self.name)

    def set_stamp(self) -> None:
        self.stamp.parent.mkdir(parents=True, exist_ok=True)
        # Snakemake passes over a newer input whose content is as before.
        self.stamp.write_text(str(time.time_ns()))
        if self.is_current:
            os.utime(self.stamp, (0, 0))

    @property
    def is_current(self) -> bool:
        return self._read()[0] == self.key

    @contextmanager
    def making(self, outputs: Iterable[Path | str]) -> Iterator[None]:
        files = [path for path in map(Path, outputs) if is_result(path, self.folder)]
        self._write("", dict.fromkeys(files, _BEING_WRITTEN))
        try:
            yield
        except Exception:
            self._write("", {})  # Snakemake removes a failed job's outputs.
            raise
        self._write(self.key, {path: checksum(path) for path in files})

    def own_files(self) -> list[Path]:
        """Those that are still as the workflow wrote them."""
        return [
            path
            for path, written in self._read()[1].items()
            if path.is_file() and written in (_BEING_WRITTEN, checksum(path))
        ]

    def remove(self, kept: set[Path]) -> None:
        for path in set(self.own_files()) - kept:
            path.unlink()
        self._record.unlink(missing_ok=True)

    def adopt(self, files: Iterable[Path]) -> None:
        """Record `files` as ours, and stale."""
        self._write("", {path: checksum(path) for path in files if path.is_file()})

    @property
    def _record(self) -> Path:
        return self.folder / RECORDS / f"{self.name}.json"

    def _read(self) -> tuple[str | None, dict[Path, str]]:
        if not self._record.exists():
            return None, {}
        record = json.loads(self._record.read_text(encoding="utf-8"))
        return record["key"], {self.folder / name: sha for name, sha in record["files"].items()}

    def _write(self, key: str, checksums: dict[Path, str]) -> None:
        files = {path.relative_to(self.folder).as_posix(): sha for path, sha in checksums.items()}
        with atomic_path(self._record) as partial:
            partial.write_text(json.dumps({"key": key, "files": files}), encoding="utf-8")


def is_result(path: Path, folder: Path) -> bool:
    """As opposed to an intermediate, since the work folder may lie within `folder`."""
    return any(path.is_relative_to(folder / name) for name in PLACES)


def recorded_results(folder: Path) -> list[Result]:
    _adopt_format_1(folder)
    return [Result(folder, path.stem) for path in sorted(folder.glob(f"{RECORDS}/[!.]*.json"))]


def refuse_to_replace(outputs: Iterable[Path], recorded: Iterable[Result]) -> None:
    """Raise InputError for an output that is there, and is not as the workflow wrote it."""
    ours = {path for result in recorded for path in result.own_files()}
    if others := [str(path) for path in outputs if path.exists() and path not in ours]:
        raise InputError(
            f"{', '.join(sorted(others))}: not made by the workflow, or changed since, so not "
            "replaced; move what you want to keep, or choose another `results`"
        )


def _adopt_format_1(folder: Path) -> None:
    """Its folder `.stamps` had an entry for each result, and no checksums."""
    tables = "metrics measurements summary paired by_phase by_structure by_group agreement"
    fixed = {
        "tables": [f"tables/{name}" for name in tables.split()],
        "comparison": ["figures/comparison", "figures/bland_altman"],
        "report": ["report"],
    }
    places = {"draw": "figures", "table": "tables", "sweep": "sweeps"}
    endings = {"figures": ".png .pdf", "tables": ".csv .md", "sweeps": ".csv .md .png .pdf"}
    for stamp in folder.glob(".stamps/*"):
        kind, _, name = stamp.name.partition("-")
        stems = [f"{places[kind]}/{name}"] if kind in places else fixed.get(kind, [])
        Result(folder, f"format-1-{stamp.name}").adopt(
            folder / (stem + ending)
            for stem in stems
            for ending in endings.get(stem.partition("/")[0], ".html").split()
        )
    shutil.rmtree(folder / ".stamps", ignore_errors=True)
