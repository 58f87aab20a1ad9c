"""Each module writes a table of data/ from the real thing."""

from harness import programs

DATA = programs.TOP / "data"
