"""Settings of corrective learning."""

from typing import Any

from endotrace.settings.section import Section


class CorrectiveSettings(Section):
    stages: int = 0


METHODS: dict[str, dict[str, Any]] = {}
