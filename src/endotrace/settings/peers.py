"""Settings of the methods that we compare with."""

from typing import Any

from endotrace.settings.section import Section


class ChanVeseSettings(Section):
    pass


class AtlasSettings(Section):
    pass


class UNetSettings(Section):
    pass


METHODS: dict[str, dict[str, Any]] = {}
