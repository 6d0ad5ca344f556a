"""Multi-atlas registration with locally weighted label fusion."""
