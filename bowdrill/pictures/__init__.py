"""Pictures for lessons and for `bowdrill show`. Each function takes a title first.

They return a `Picture`: end a notebook's cell with it, or call its `savefig`.
"""

from bowdrill.pictures.accesses import costs_by_line, threads, warps
from bowdrill.pictures.borders import boundary, survey
from bowdrill.pictures.canvas import Picture, blank
from bowdrill.pictures.cells import attention, grids, images
from bowdrill.pictures.charts import bars, curves, losses, roofline
from bowdrill.pictures.diagrams import boxes
from bowdrill.pictures.fusing import fusion
from bowdrill.pictures.graphs import graph
from bowdrill.pictures.memory import storage
from bowdrill.pictures.timelines import timeline

__all__ = [
    "Picture",
    "attention",
    "bars",
    "blank",
    "boundary",
    "boxes",
    "costs_by_line",
    "curves",
    "fusion",
    "graph",
    "grids",
    "images",
    "losses",
    "roofline",
    "storage",
    "survey",
    "threads",
    "timeline",
    "warps",
]
