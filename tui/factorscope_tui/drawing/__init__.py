"""Pure functions from values and a size to lines of styled text."""
