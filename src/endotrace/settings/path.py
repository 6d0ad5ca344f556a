"""Settings of `path`."""

from typing import Any

from endotrace.settings.section import Section


class CascadeSettings(Section):
    pass


class RefinementSettings(Section):
    pass


METHODS: dict[str, dict[str, Any]] = {"path": {"host": "cascade"}}
