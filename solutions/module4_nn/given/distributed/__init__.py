"""Several processes, or *ranks*, that train one model.

group      `send` and `receive`, on which your collectives stand
mpi        carries those between real processes. The checker, `bowdrill.rankcheck`, is the other way
world      which ranks there are, and which this is
api        `torch.distributed`, on your collectives
parallel   `DistributedDataParallel`, on your `data_parallel`
"""
