"""The `endotrace` command."""
