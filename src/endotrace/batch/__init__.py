"""Working through the rows of a sheet, where one bad clip must not stop the others."""
