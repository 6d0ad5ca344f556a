"""Any exception as a line that a user can act on."""

import os
import re
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from endotrace.errors import InputError


@dataclass(frozen=True)
class Failure:
    """Stands in for the result of one clip."""

    message: str
    earlier_stands: bool = False
    """Whether the outputs that the id already has are still right, and stay listed."""


def explain(error: Exception, about: object = None) -> str:
    """The file and the cause. `about` names what was being worked on, for errors that name none."""
    if os.environ.get("ENDOTRACE_DEBUG"):
        traceback.print_exception(error)
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, OSError) and error.errno:
        about = re.sub(r"\.partial-\d+-", "", str(error.filename)) if error.filename else about
        cause = os.strerror(error.errno)
    elif isinstance(error, MemoryError):
        cause = "out of memory"
    else:
        detail = " ".join(str(error).split())
        cause = f"unexpected {type(error).__name__}: {detail} (ENDOTRACE_DEBUG=1 shows where)"
    return f"{about}: {cause}" if about else cause


@contextmanager
def naming(output: Path) -> Iterator[None]:
    """The error of a full disk names no file: give it the one that was being written."""
    try:
        yield
    except OSError as error:
        raise InputError(explain(error, output)) from None
