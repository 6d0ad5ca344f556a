"""From a row of the sheet to its sequence and its tracing."""

import numpy as np

from endotrace.data.geometry import Geometry
from endotrace.data.row import Row
from endotrace.data.sequence import CAVITY, Sequence, Tracing


def _read(path):
    import SimpleITK as sitk

    image = sitk.ReadImage(str(path))
    known = image.GetMetaData("xyzt_units") != "0"
    if image.GetDimension() == 2:
        image = sitk.JoinSeries([image])
    spacing = tuple(float(f"{s:.6g}") for s in image.GetSpacing()[1::-1]) if known else None
    geometry = Geometry(image.GetSpacing(), image.GetOrigin(), image.GetDirection())
    return sitk.GetArrayFromImage(image), spacing, geometry


def load_sequence(row: Row) -> Sequence:
    frames, spacing, geometry = _read(row.image)
    return Sequence(
        frames,
        row.id,
        row.subject,
        row.view,
        row.spacing_mm or spacing,
        row.es_frame,
        row.ed_frame,
        row.clicks,
        None,
        geometry,
    )


def load_tracing(row: Row, sequence: Sequence) -> Tracing:
    values = _read(row.mask)[0]
    labels = np.zeros(values.shape, np.uint8)
    structures = ((CAVITY, row.label or values.max()), *row.structures)
    for index, (_, value) in enumerate(structures):
        labels[values == value] = index + 1
    return Tracing(labels, tuple(name for name, _ in structures))
