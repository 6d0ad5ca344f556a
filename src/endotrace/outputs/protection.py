"""Checks made before any work: outputs can be written, and replace nothing that they should not."""

import os
import re
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from endotrace.errors import InputError
from endotrace.io.fingerprint import stored_files

_PARTIAL = re.compile(r"\.partial-\d+-(.+)")


def check_outputs(outputs: Sequence[Path], inputs: Iterable[Path]) -> None:
    """Raise InputError if an output is an input, lies in a folder of frames, or is unwritable."""
    paths = list(inputs)
    paths += stored_files(paths)
    protected = {identity: path for path in paths for identity in _identities(path)}
    for output in outputs:
        for identity in _identities(output):
            if identity in protected:
                raise InputError(
                    f"{output}: writing it would overwrite the input {protected[identity]}"
                )
        if output.is_dir():
            raise InputError(f"{output}: is a folder, but a file is to be written there")
    for folder in dict.fromkeys(output.parent for output in outputs):
        if any(identity in protected for identity in _identities(folder)):
            raise InputError(f"{folder}: is an input, so outputs cannot go into it")
        _check_writable(folder)


def sweep_partial_files(outputs: Sequence[Path]) -> None:
    """Remove what killed runs left of `outputs`."""
    wanted = set(outputs)
    for folder in {output.parent for output in outputs}:
        for path in folder.glob(".partial-*"):
            if (match := _PARTIAL.fullmatch(path.name)) and folder / match[1] in wanted:
                path.unlink(missing_ok=True)


def _identities(path: Path) -> list[object]:
    """Its real path and, if it exists, its inode: between them they see through every link."""
    real = os.path.realpath(path)
    try:
        status = path.stat()
    except OSError:
        return [real]
    return [real, (status.st_dev, status.st_ino)] if status.st_ino else [real]


def _check_writable(folder: Path) -> None:
    folder = folder.absolute()
    existing = next(path for path in (folder, *folder.parents) if path.exists())
    try:
        tempfile.TemporaryFile(dir=existing).close()
    except OSError as error:
        raise InputError(f"{existing}: cannot write there ({error.strerror})") from None
