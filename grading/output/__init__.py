"""Writes a run down: `gradebook` the marks, `imports` the platforms' files, `similarity` leads."""
