"""Sequences, sample sheets, file formats, the working grid and the HDF5 store."""
