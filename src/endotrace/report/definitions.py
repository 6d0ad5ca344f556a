"""Each method, variant and sweep of a run, in a line."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from endotrace.experiment.plan import Plan

NAMED_METHODS = {
    "paper": "The paper’s level set on a learned pixel classifier, with endotrace’s corrections.",
    "as-printed": "The paper’s model as printed, stopped at its 20 iterations.",
    "homogeneous": "The corrected model, blind to place and time; its shape prior is held still.",
    "homogeneous-free": "The corrected model, blind to place and time; its shape prior may move.",
    "mean-shape": "A baseline: the mean training shape, placed on the image.",
    "path": "endotrace’s own: regressions move a contour, a network refines it.",
    "path-excerpt": "Path learning: boosted pixel classifiers solve ever harder problems in turn.",
    "excerpt-single": "Path learning cut to one stage: a boosted pixel classifier alone.",
    "excerpt-unstacked": "Path learning with no cross-validation between its stages.",
    "auto-context": "Boosted pixel classifiers in turn, all aimed at the true labels.",
    "paper-corrected": "The corrected model, followed by a classifier that mends its errors.",
    "chan-vese": "scikit-image’s Chan-Vese level set, started from the mean shape.",
    "atlas": "Training images registered to the frame, their tracings put to a vote.",
    "u-net": "A small U-Net, trained from scratch.",
}


def definitions_of(plan: Plan, methods: Iterable[str]) -> dict[str, str]:
    """Of `methods`, of the sweeps, and of whatever those lines name in turn."""
    config, changed = plan.config, plan.config.changed_settings()
    bases = {name: str(changes["base"]) for name, changes in config.variants.items()}
    waiting, lines = list(methods), {}
    for sweep in config.sweeps.values():
        bases |= {point: method for point, (method, _) in sweep.variants().items()}
        waiting += sweep.methods
    while waiting:
        name = waiting.pop(0)
        if name in bases:
            changes = listed_changes(plan.methods[name].values_of(changed[name]))
            lines[name] = f"“{bases[name]}” with {changes or 'no change'}."
            waiting.append(bases[name])
        else:
            lines[name] = NAMED_METHODS[name]
    for name, sweep in config.sweeps.items():
        swept = ", ".join(f"“{method}”" for method in sweep.methods)
        values = ", ".join(map(_spelt, sweep.values))
        lines[f"Sweep: {name}"] = f"{swept} with {sweep.setting} at each of {values}."
    return lines


def listed_changes(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{name} = {_spelt(value)}" for name, value in sorted(values.items()))


def _spelt(value: Any) -> str:
    """As in the config."""
    return value if isinstance(value, str) else json.dumps(value)
