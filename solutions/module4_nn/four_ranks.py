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
    # SOLUTION
    first = group.rank - group.rank % 2
    return group.among([first, first + 1]), group.among(range(group.rank % 2, group.size, 2))


def train_wide(group: Group, model: GPT, batches: Batches, make: MakeOptimiser) -> list[float]:
    """Along a row, replace each block's `feed` by a `SplitFeed`. Down a column, average gradients.

    The examples divide evenly among the rows.
    """
    # SOLUTION
    row, column = grid(group)
    start_alike(group, list(model.parameters()), BUCKET)
    for block in model.blocks:
        block.feed = SplitFeed(row, *block.feed)
    optimiser, losses = make(list(model.parameters())), []
    for batch in batches:
        inputs, targets = (x.chunk(column.size)[column.rank] for x in batch)
        optimiser.zero_grad()
        loss = mean_loss(model(inputs), targets)
        loss.backward()
        average_gradients(column, list(model.parameters()), BUCKET)
        optimiser.step()
        losses.append(total_of(column, loss).item() / column.size)
    return losses


def train_deep(group: Group, model: GPT, batches: Batches, make: MakeOptimiser) -> list[float]:
    """Along a row, make a pipeline of half the blocks each. Down a column, shard the optimiser.

    The second stage has any odd block. Checkpoint every block. A row's examples divide evenly into
    MICRO_BATCHES. A rank need keep only the weights that it uses up to date. The trap is the table
    of tokens, which both stages use.
    """
    # SOLUTION
    row, column = grid(group)
    start_alike(group, list(model.parameters()), BUCKET)
    table: Any = model.tokens.weight
    half = len(model.blocks) // 2
    blocks = model.blocks[half:] if row.rank else model.blocks[:half]
    end = model.norm if row.rank else model.positions
    optimiser = Sharded(column, [table, *end.parameters(), *blocks.parameters()], make)

    def layers(x: Tensor) -> Tensor:
        if row.rank == 0:
            x = model.tokens(x) + model.positions(compute.counting(x.shape[-1:], x.device))
        for block in blocks:
            x = checkpoint(block, x)
        return linear(model.norm(x), table) if row.rank else x

    def loss_of(targets: tuple[Tensor, ...], logits: Tensor, n: int) -> Tensor:
        return mean_loss(logits, targets[n])

    order, losses = schedule(row.rank, row.size, MICRO_BATCHES), []
    for batch in batches:
        inputs, targets = (x.chunk(column.size)[column.rank].chunk(MICRO_BATCHES) for x in batch)
        signal = table.new_empty(*inputs[0].shape, table.shape[1])
        optimiser.zero_grad()
        loss = run_stage(row, order, layers, inputs, partial(loss_of, targets), signal)
        table.grad = total_of(row, table.grad)
        optimiser.step()
        own = table.new_zeros(()) if loss is None else loss
        losses.append(total_of(group, own).item() / column.size)
    return losses
