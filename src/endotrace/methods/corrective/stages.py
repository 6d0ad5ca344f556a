"""Training the corrective stages, and segmenting with them."""

import numpy as np

from endotrace.corrective.learning import LearnedPath, learn_path
from endotrace.corrective.posteriors import map_labels, margins
from endotrace.corrective.training_frames import TracedFrame, chosen_frames, with_copies
from endotrace.corrective.window import Frame, fit_reach
from endotrace.data.working import Estimate, WorkingCase, WorkingSequence
from endotrace.methods.catalogue import host_of
from endotrace.methods.corrective.host import as_segmented
from endotrace.methods.corrective.recipe import CORRECTIVE_PATH, HOST_PREDICTIONS
from endotrace.methods.stage import Parts
from endotrace.settings.method import Settings

STAGE_LABELS = "stage_labels"
"""The diagnostic that holds each stage's MAP segmentation, as (stage, frame, row, column)."""


def fit_path(training: list[WorkingCase], settings: Settings, parts: Parts) -> LearnedPath:
    corrective, host = settings.corrective, parts.get(HOST_PREDICTIONS)
    frames = []
    for index, (k, frame) in enumerate(chosen_frames(training, corrective.frames, settings.seed)):
        case = training[k]
        start = Frame.of(as_segmented(case, settings), frame, host and host.scores[index])
        frames.append(TracedFrame(start, case.masks[:, frame], case.subject))
    if corrective.augmented:
        frames = with_copies(frames, corrective.frames, np.random.default_rng(settings.seed))
    return learn_path(frames, fit_reach(training), corrective, settings.seed)


def segment(sequence: WorkingSequence, settings: Settings, parts: Parts) -> Estimate:
    path, host = parts[CORRECTIVE_PATH], host_of(settings)
    first = host.segment(sequence, settings, parts) if host else None
    label_count = len(path.steps[0].corrector.classifiers)
    scores = np.empty((label_count, *sequence.frames.shape), np.float32)
    stage_labels = np.empty((len(path.steps), *sequence.frames.shape), np.uint8)
    for index in range(len(sequence.frames)):
        frame = Frame.of(sequence, index, first.scores[:, index] if first else None)
        stages = list(path.follow(frame, settings.corrective.patch))
        stage_labels[:, index] = labels = [map_labels(posteriors) for posteriors in stages]
        # The pieces that the MAP segmentation dropped must not come back on the clip's own grid.
        kept = labels[-1] == np.arange(1, label_count + 1)[:, None, None]
        scores[:, index] = np.abs(margins(stages[-1])) * np.where(kept, 1, -1)
    diagnostics = (first.diagnostics if first else {}) | {STAGE_LABELS: stage_labels}
    return Estimate(scores, first is None or first.converged, diagnostics)
