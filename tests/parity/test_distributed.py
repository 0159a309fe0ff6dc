"""`torch.distributed`, under the checker. PyTorch's needs processes, so NumPy is the judge."""

import numpy as np
import pytest

from bowdrill import distributed as dist
from bowdrill import nn, rankcheck
from bowdrill.testing import expect
from bowdrill.testing.parity import plain_bowdrill
from bowdrill.testing.ranks import expect_of_each

WITHOUT_CASE = {f"torch.distributed.{name}": "tested here" for name in dist.__all__}
WITHOUT_CASE["nn.parallel.DistributedDataParallel"] = "tested here"

VALUES = np.random.default_rng(0).integers(1, 9, (3, 3, 2)).astype("float32")


def on_ranks(program, ranks=3):
    with plain_bowdrill() as torch:

        def joined(group):
            assert dist.is_available() and not dist.is_initialized()
            dist.init_process_group("nccl", rank=group.rank, world_size=ranks)
            assert (dist.get_world_size(), dist.get_backend()) == (ranks, "nccl")
            result = program(torch, dist.get_rank())
            dist.barrier()
            dist.destroy_process_group()
            return result

        return rankcheck.run(joined, ranks)


@pytest.mark.parametrize(
    ("op", "fold"),
    {"SUM": np.sum, "AVG": np.mean, "PRODUCT": np.prod, "MIN": np.min, "MAX": np.max}.items(),
)
def test_every_way_to_combine(op, fold):
    def program(torch, rank):
        everywhere, at_one, part = (
            torch.tensor(VALUES[rank]),
            torch.tensor(VALUES[rank]),
            torch.zeros(2),
        )
        dist.reduce_scatter_tensor(part, everywhere, dist.ReduceOp[op])
        dist.all_reduce(everywhere.T, dist.ReduceOp[op], async_op=True).wait()
        dist.reduce(at_one, 1, dist.ReduceOp[op])
        return [everywhere, at_one, part]

    total = fold(VALUES, 0)
    expect_of_each(
        on_ranks(program), lambda r: [total, total if r == 1 else VALUES[r], total[r]], op
    )


def test_tensors_are_gathered_and_dealt_out():
    def program(torch, rank):
        x, (every, at_one, whole) = torch.tensor(VALUES[rank]), torch.zeros(3, 3, 3, 2)
        dist.all_gather(list(every), x)
        dist.all_gather_into_tensor(whole.view(9, 2), x)
        dist.gather(x, list(at_one) if rank == 2 else None, dst=2)
        dist.scatter(x, list(every * 2) if rank == 1 else None, src=1)
        return [every, whole, at_one, x]

    def wanted(rank):
        return [VALUES, VALUES, VALUES * (rank == 2), VALUES[rank] * 2]

    expect_of_each(on_ranks(program), wanted, "the tensors")


def test_a_smaller_group_names_ranks_as_the_whole_does():
    def program(torch, rank):
        pair, x = dist.new_group([2, 0]), torch.tensor([rank, rank])
        dist.broadcast(x, 2, pair)
        if rank == 1:
            dist.send(x[0], 0), dist.isend(x[0] * 7, 2).wait()
        else:
            dist.recv(x[1], 1)
        return [*x.tolist(), dist.get_rank(pair)]

    expect(on_ranks(program).results, [[2, 1, 0], [1, 1, -1], [2, 7, 1]])


def test_a_wrapped_module_learns_as_one_process_does():
    def trained(torch, rank, ranks):
        torch.manual_seed(rank)
        layers = nn.ModuleList(nn.Linear(2, 2) for _ in range(3))
        layers.register_buffer("mask", torch.rand(2))
        layers.forward = lambda x, n: layers[n](x * layers.mask)
        model = nn.parallel.DistributedDataParallel(layers) if ranks > 1 else layers
        optimiser = torch.optim.AdamW(model.parameters(), 0.1, weight_decay=1)

        def loss(share, scale):
            x = torch.tensor(VALUES[share]) * scale
            return (model(x, share % 2).sin() + model(x, 0)).mean()

        for _ in range(2):
            optimiser.zero_grad()
            if ranks > 1:
                with model.no_sync():
                    loss(rank, 1).backward()
                loss(rank, 2).backward()
            else:
                sum(loss(share, scale) / 3 for share in range(3) for scale in (1, 2)).backward()
            optimiser.step()
        return list(layers.parameters())

    with plain_bowdrill() as torch:
        wanted = trained(torch, 0, 1)
    outcome = on_ranks(lambda torch, rank: trained(torch, rank, 3))
    expect_of_each(outcome, lambda _: wanted, "the weights", atol=1e-5)


def test_a_program_that_expects_other_ranks_is_told_how_to_start_them():
    with pytest.raises(RuntimeError, match="run --ranks 4"):
        dist.init_process_group("gloo", world_size=4, rank=0)
    with pytest.raises(RuntimeError, match="init_process_group first"):
        dist.get_rank()
