"""Runs the ranks of a program in one process, the same way every time, and counts what they do.

    outcome = rankcheck.run(program, ranks=4)    # calls program(group) for each rank

It raises `RankFault` for a deadlock, a message of the wrong kind, and one that is never received.
"""

from bowdrill.rankcheck.costs import Costs, Machine
from bowdrill.rankcheck.running import Outcome, RankFault, run

__all__ = ["Costs", "Machine", "Outcome", "RankFault", "run"]
