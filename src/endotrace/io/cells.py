"""The text of one cell of a table."""

import math
import re
import unicodedata

from endotrace.errors import InputError

_MISSING = {"", "-", "–", "—", "na", "n/a", "#n/a", "nan", "<na>", "none", "null"}
_NUMBER = re.compile(r"[+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][+-]?[0-9]+)?")
# Two different marks leave no doubt which of them is decimal: 1,024.5 and 1.024,5.
_GROUPED = re.compile(r"[+-]?[0-9]{1,3}([., '])[0-9]{3}(?!\1)[.,][0-9]+")
# No frame or coordinate reaches 5000, so from 5,000 up the comma can only be decimal.
_THOUSANDS = re.compile(r"[1-4],[0-9]{3}")
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_PLAIN_NUMBER = re.compile(r"[+-]?\d+([.,]\d+)?")


def column_key(name: str) -> str:
    """`ES frame`, `es_frame` and `ESFrame` are one column."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", name).casefold()))


def is_missing(text: str) -> bool:
    """Empty, or a word for empty. Not for ids, of which `NA` is a good one."""
    return text.casefold() in _MISSING


def number(text: str, column: str, *, unit: str = "px", comma_may_group: bool = False) -> float:
    """With a decimal point or comma, and perhaps its `unit`."""
    bare = unicodedata.normalize("NFKC", text).lower().removesuffix(unit).strip().replace("−", "-")
    if grouped := _GROUPED.fullmatch(bare):
        bare = bare.replace(grouped[1], "")
    if not _NUMBER.fullmatch(bare) or not math.isfinite(value := float(bare.replace(",", "."))):
        raise InputError(f"{column} is {text[:40]!r}, which is not a number")
    if comma_may_group and _THOUSANDS.fullmatch(bare):
        raise InputError(
            f"{column} {text} could be {bare.replace(',', '')} or {value}; write it as one of those"
        )
    return value


def whole_number(text: str, column: str, *, comma_may_group: bool = False) -> int:
    value = number(text, column, unit="", comma_may_group=comma_may_group)
    if not value.is_integer():
        raise InputError(f"{column} is {text}, which is not a whole number")
    return int(value)


def frame_index(text: str, column: str, *, comma_may_group: bool = False) -> int:
    """From the count from 1 that tables use to the count from 0 that arrays do."""
    frame = whole_number(text, column, comma_may_group=comma_may_group)
    if frame < 1:
        raise InputError(f"{column} is {text}, but frames count from 1")
    return frame - 1


def spreadsheet_text(cell: object) -> object:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    risky = isinstance(cell, str) and _FORMULA.match(cell) and not _PLAIN_NUMBER.fullmatch(cell)
    return f"'{cell}" if risky else cell
