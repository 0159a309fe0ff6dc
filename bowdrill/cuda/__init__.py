"""`torch.cuda`. One generator serves every device, so seeding here seeds them all."""

import bowdrill
from bowdrill.cuda import amp as amp

__all__ = [
    *("device_count", "is_available", "is_bf16_supported"),
    *(
        "current_device",
        "empty_cache",
        "manual_seed",
        "manual_seed_all",
        "set_device",
        "synchronize",
    ),
]


def is_available() -> bool:
    """Return whether there is a GPU that can be used."""
    from module3_fast.given.drivers import cuda as cuda_driver

    return cuda_driver.is_available()


def is_bf16_supported() -> bool:
    """Return whether there is a GPU whose tensor cores multiply bfloat16."""
    from module3_fast.given.drivers import cuda as cuda_driver

    return is_available() and cuda_driver.driver().capability >= (8, 0)


def device_count() -> int:
    """Return how many GPUs can be used, which is at most 1."""
    return int(is_available())


def current_device() -> int:
    """Return 0, the number of the one GPU."""
    return 0


def set_device(device: str | int) -> None:
    """Check that a device is this process's own. It has only one."""
    bowdrill.device(device)


def empty_cache() -> None:
    """Do nothing: memory that is not in use is given back as soon as any is lacking."""


def synchronize(device: str | int | None = None) -> None:
    """Wait for the GPU: reading a value from it waits for all the work before."""
    bowdrill.zeros(1, device="cuda").item()


def manual_seed(seed: int) -> None:
    """Seed the one generator."""
    bowdrill.manual_seed(seed)


manual_seed_all = manual_seed
