"""Bringing an older model file up to today's format, in a copy that is held in memory."""

from collections.abc import Callable

import h5py

MIGRATIONS: list[Callable[[h5py.File], None]] = []
"""The first turns format 1 into format 2, and so on. Appending one raises the format version."""
