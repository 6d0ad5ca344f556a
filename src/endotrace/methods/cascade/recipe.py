"""The stage graph."""

from endotrace.methods.stage import Stage

HOSTS: dict[str, Stage] = {}
