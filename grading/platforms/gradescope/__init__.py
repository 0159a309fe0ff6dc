"""Gradescope: `packing` makes the zip, `needs` measures it, and `results` runs in it."""
