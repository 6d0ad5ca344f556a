"""Which of a method's models, one per view, serves a clip."""

from collections.abc import Collection

from endotrace.errors import InputError


def serving_view(view: str, trained: Collection[str], clip_id: str) -> str:
    """The clip's own view; or the only trained one, if either side names no view."""
    if view in trained:
        return view
    if len(trained) == 1 and (not view or "" in trained):
        return next(iter(trained))
    stated = f"its view is {view}" if view else "its view is not given, by a column or --view"
    known = ", ".join(sorted(name or "no view" for name in trained))
    raise InputError(f"{clip_id}: {stated}, and the model is trained on {known}")
