"""Users' files and our own: sheets, clips, tracings and the HDF5 store."""
