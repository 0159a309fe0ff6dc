"""What makes module 4's tasks into `nn`, `optim` and `utils.data`.

module        `nn.Module` and `nn.Parameter`
layers/       each layer and its function, with PyTorch's arguments, on top of your tasks
optim/        PyTorch's optimisers, as your updates; `lr_scheduler` and `clipping` go with them
init          `nn.init`; `starting` has the values from which layers start
data          data sets, and a loader built on yours
samplers      the orders in which it can go; `packing` is for sequences of several lengths
checkpoints   `save` and `load`; `pickles` reads PyTorch's own files
amp, compiling, recomputing, distributions, reparametrising, module_hooks   more of PyTorch's API
dilation      windows with gaps, for the layers that slide one
plainly       your fused operations again, for `create_graph`
inference/    what runs a published language model
distributed/  several ranks, and `torch.distributed`
compressed    layers that hold factors of their weights; `factors` is what they share
checks        the ways in which an argument can be wrong
"""
