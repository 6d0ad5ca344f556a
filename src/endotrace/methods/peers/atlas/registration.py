"""Carrying one atlas onto a frame with SimpleITK: affine, then demons. ITK's points are (x, y)."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import SimpleITK

from endotrace.settings.peers import AtlasSettings

_PADDING_PX = 48


@contextmanager
def one_itk_thread() -> Iterator[None]:
    """ITK keeps a pool of its own, whose size would otherwise change the order of its sums."""
    before = SimpleITK.ProcessObject.GetGlobalDefaultNumberOfThreads()
    SimpleITK.ProcessObject.SetGlobalDefaultNumberOfThreads(1)
    try:
        yield
    finally:
        SimpleITK.ProcessObject.SetGlobalDefaultNumberOfThreads(before)


def itk_image(array: np.ndarray, corner: tuple[int, int] = (0, 0)) -> SimpleITK.Image:
    image = SimpleITK.GetImageFromArray(array)
    image.SetOrigin((float(corner[1]), float(corner[0])))
    return image


def placement(
    atlas_centre: tuple[float, float], centre: tuple[float, float], turn: float
) -> SimpleITK.AffineTransform:
    """From the atlas to the frame: turn about the cavity's centre, and put that at `centre`."""
    cos, sin = np.cos(turn), np.sin(turn)
    shift = np.subtract(centre, atlas_centre)[::-1].tolist()
    return SimpleITK.AffineTransform([cos, -sin, sin, cos], shift, atlas_centre[::-1])


def resampled(
    image: SimpleITK.Image, onto: SimpleITK.Image, transform: SimpleITK.Transform
) -> np.ndarray:
    return SimpleITK.GetArrayFromImage(SimpleITK.Resample(image, onto, transform))


def affine_fit(
    atlas: SimpleITK.Image,
    frame: SimpleITK.Image,
    start: SimpleITK.AffineTransform,
    settings: AtlasSettings,
) -> SimpleITK.AffineTransform:
    """The atlas is the fixed image, so that only the heart's surroundings are compared."""
    transform = SimpleITK.AffineTransform(start)
    method = SimpleITK.ImageRegistrationMethod()
    method.SetMetricAsCorrelation()
    method.MetricUseFixedImageGradientFilterOff()
    method.MetricUseMovingImageGradientFilterOff()
    method.SetOptimizerAsRegularStepGradientDescent(
        2.0, 0.05, settings.affine_iterations, 0.6, gradientMagnitudeTolerance=1e-8
    )
    # ITK divides the gradient by these scales; the parameters' units differ by the atlas's radius.
    radius = float(np.mean(atlas.GetSize())) / 2
    method.SetOptimizerScales([radius**2] * 4 + [1.0] * 2)
    method.SetShrinkFactorsPerLevel([3])
    method.SetSmoothingSigmasPerLevel([0])
    method.SetInitialTransform(transform, inPlace=True)
    method.Execute(atlas, frame)
    return transform


def padded_frame(frame: np.ndarray) -> SimpleITK.Image:
    """With room about it, since ITK gives up on an atlas that slides off the image."""
    return itk_image(np.pad(frame, _PADDING_PX), (-_PADDING_PX, -_PADDING_PX))


def deformed(
    layers: list[np.ndarray],
    affine: SimpleITK.AffineTransform,
    window: SimpleITK.Image,
    settings: AtlasSettings,
) -> np.ndarray:
    """An atlas's layers in a window of the frame. The first is its image, which drives the fit."""
    images, inverse = [itk_image(layer) for layer in layers], affine.GetInverse()
    moving = SimpleITK.Resample(images[0], window, inverse, useNearestNeighborExtrapolator=True)
    demons = SimpleITK.FastSymmetricForcesDemonsRegistrationFilter()
    demons.SetNumberOfIterations(settings.demons_iterations)
    demons.SetStandardDeviations(settings.field_smoothing_px / 2)
    demons.SetMaximumRMSError(0)
    # Half resolution is four times quicker, and the field is smoother than that anyway.
    field = demons.Execute(*(SimpleITK.BinShrink(image, [2, 2]) for image in (window, moving)))
    both = SimpleITK.CompositeTransform([inverse, SimpleITK.DisplacementFieldTransform(field)])
    return np.stack([resampled(image, window, both) for image in images])
