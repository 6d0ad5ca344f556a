"""The sample sheet's columns, and names that look like slips for them."""

from endotrace.io.cells import column_key

FILE_COLUMNS = ("image", "mask", "es_mask", "ed_mask")
CLICK_COLUMNS = ("centre_x", "centre_y", "toward_x", "toward_y")
BODY_COLUMNS = ("height_cm", "weight_kg")
COLUMNS = (
    *("id", "subject", "view", "split"),
    *FILE_COLUMNS,
    *("label", "structures", "es_frame", "ed_frame", "spacing_x_mm", "spacing_y_mm"),
    *CLICK_COLUMNS,
    *("axis_order", "image_variable", "mask_variable", "orientation"),
    *BODY_COLUMNS,
)

_BY_KEY = {column_key(column): column for column in COLUMNS} | {
    spelling + axis: f"{column}_{axis}"
    for spelling, column in (("center", "centre"), ("towards", "toward"))
    for axis in "xy"
}
_NEAR_MISSES = {
    "image": "imagefile imagepath img",
    "mask": "maskfile maskpath tracing segmentation seg groundtruth gt",
    "subject": "subjectid patient patientid",
    "split": "set subset traintest",
    "es_frame": "es framees endsystole endsystolicframe endsystoleframe",
    "ed_frame": "ed frameed enddiastole enddiastolicframe enddiastoleframe",
    "es_mask": "maskes",
    "ed_mask": "masked",
    "spacing_x_mm": "spacing spacingmm spacingx xspacing pixelspacing pixelsize pixelsizemm",
    "spacing_y_mm": "spacingy yspacing",
}
_ORDINARY_WORDS = {"center", "centre", "edmass", "esmass", "mark"}


def known_column(name: str) -> str | None:
    return _BY_KEY.get(column_key(name))


def header_score(cells: list[str]) -> int:
    """The number of known columns, where one of them is the image's or might be meant for it."""
    known = {known_column(cell) for cell in cells} - {None}
    if "image" in known or len(known) > 1:
        return 1 + len(known)
    return int(any(_meant_for(column_key(cell), "image") for cell in cells))


def header_faults(header: list[str]) -> list[str]:
    names = [known_column(name) or name for name in header if name]
    faults = [
        f"the column {name!r} appears more than once"
        for name in dict.fromkeys(names)
        if names.count(name) > 1
    ]
    absent = [column for column in COLUMNS if column not in names]
    for name in (name for name in names if name not in COLUMNS):
        if meant := next((c for c in absent if _meant_for(column_key(name), c)), None):
            faults.append(
                f"the column {name!r} looks like {meant!r}; correct it, or name it less alike"
            )
            absent.remove(meant)
    if "image" in absent:
        faults.append("there is no 'image' column")
    return faults


def _meant_for(key: str, column: str) -> bool:
    if key in _NEAR_MISSES.get(column, "").split():
        return True
    proper = column_key(column)
    comparable = len(proper) > 2 and key[:1] == proper[:1] and key not in _ORDINARY_WORDS
    return comparable and _one_slip_apart(key, proper)


def _one_slip_apart(typed: str, proper: str) -> bool:
    """One letter is added, dropped or changed, or two neighbours are swapped."""
    while typed and typed[:1] == proper[:1]:
        typed, proper = typed[1:], proper[1:]
    swapped = typed[1::-1] + typed[2:]
    return proper in (typed[1:], swapped) or proper[1:] in (typed, typed[1:])
