"""Runs a kernel of one's own on tensors. Like `compute.py`, it checks all before the seam."""

from collections.abc import Sequence

from module2_tensors.given import compute, geometry
from module2_tensors.given.devices import backend_for
from module2_tensors.given.errors import ShapeError
from module2_tensors.given.history import grad_mode
from module2_tensors.given.opaque import Opaque
from module2_tensors.given.tensor import Tensor


def launch(
    kernel: Opaque, *settings: object, writes: Sequence[Tensor], reads: Sequence[Tensor] = ()
) -> None:
    """Run a kernel of one's own. `settings` are plain values, which `jit` builds in."""
    device = compute.one_device(kernel.name, (x.storage.device for x in (*writes, *reads)))
    if device not in kernel.devices:
        raise NotImplementedError(f"{kernel.name}: it has no function for the device {device}")
    if not all(type(setting) in (bool, int, float, str, type(None)) for setting in settings):
        raise TypeError(f"{kernel.name}: a setting is a number or a string; tensors go in `reads`")
    if compute.taping.tape:
        raise NotImplementedError(f"{kernel.name}: create_graph cannot see into such a kernel")
    written = {x.storage for x in writes}
    if not writes or len(written) < len(writes):
        raise ShapeError(f"{kernel.name}: it must write a tensor, and no two that share memory")
    if any(geometry.overlaps_itself(x.layout) or not x.numel() for x in writes):
        raise ShapeError(f"{kernel.name}: a tensor that it writes is empty, or overlaps itself")
    if grad_mode.enabled and any(x.requires_grad for x in (*writes, *reads)):
        advice = "call it in an autograd.Function, or under no_grad()"
        raise RuntimeError(f"{kernel.name}: it has no gradient; {advice}")
    reads = [compute.copy(x) if x.storage in written else x for x in reads]
    for storage in written:
        compute.count_write(storage)
    outs, ins = [x.operand for x in writes], [x.operand for x in reads]
    backend_for(device).call(kernel, outs, ins, settings)
