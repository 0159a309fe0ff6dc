"""Milestone: train your GPT on four ranks, in two ways, and get the losses of one process.

Large models use several kinds of parallelism at once. Lay the ranks out as a grid. Those in a *row*
hold one copy of the model between them, and those in a *column* hold the same part of different
copies. Each row takes its own share of the batch.

Every rank is given a GPT with random weights of its own, and the same batches, each of inputs and
targets (examples, length). All must go on from rank 0's weights. Every rank returns the loss of
each whole batch, before its step. Use no NumPy.
"""

from collections.abc import Iterable
from functools import partial
from typing import Any

from module2_tensors.given import compute
from module2_tensors.given.tensor import Tensor
from module4_nn.checkpointing import checkpoint
from module4_nn.cross_entropy import cross_entropy
from module4_nn.data_parallel import average_gradients, start_alike
from module4_nn.given.distributed.group import Group
from module4_nn.linear import linear
from module4_nn.pipeline_schedule import run_stage, schedule
from module4_nn.sharded_optimiser import MakeOptimiser, Sharded
from module4_nn.tensor_parallel import SplitFeed, total_of
from module4_nn.transformer import GPT

Batches = Iterable[tuple[Tensor, Tensor]]

BUCKET = 2**22
MICRO_BATCHES = 2


def mean_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """This is done for you."""
    return cross_entropy(logits.flatten(0, 1), targets.flatten()).mean()


def grid(group: Group) -> tuple[Group, Group]:
    """Return this rank's row and its column. The rows are ranks 0 and 1, 2 and 3, and so on."""
    raise NotImplementedError("grid")


def train_wide(group: Group, model: GPT, batches: Batches, make: MakeOptimiser) -> list[float]:
    """Along a row, replace each block's `feed` by a `SplitFeed`. Down a column, average gradients.

    The examples divide evenly among the rows.
    """
    raise NotImplementedError("train_wide")


def train_deep(group: Group, model: GPT, batches: Batches, make: MakeOptimiser) -> list[float]:
    """Along a row, make a pipeline of half the blocks each. Down a column, shard the optimiser.

    The second stage has any odd block. Checkpoint every block. A row's examples divide evenly into
    MICRO_BATCHES. A rank need keep only the weights that it uses up to date. The trap is the table
    of tokens, which both stages use.
    """
    raise NotImplementedError("train_deep")
