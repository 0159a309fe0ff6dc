"""`run --ranks`: starts the processes through `mpiexec`, and makes each of them a rank."""

import importlib.util
import os
import shutil
import subprocess
import sys
import sysconfig
import time
import traceback
from collections.abc import Callable, Sequence
from typing import Any

import psutil

from bowdrill import console
from bowdrill.errors import UsageError

GRACE = 0.2  # Seconds in which `mpiexec` can pass on a rank's last words.


def _lacking(what: str) -> UsageError:
    packages = "mpi4py", "impi-rt" if os.name == "nt" else "mpich"
    install = console.quote(sys.executable, "-m", "pip", "install", *packages)
    return UsageError(f"Several ranks need {what}. To install the extra `mpi`: {install}")


def command(ranks: int, words: Sequence[str]) -> list[str]:
    """Return what starts `run --mpi` with these words, so many times."""
    if not importlib.util.find_spec("mpi4py"):
        raise _lacking("mpi4py")
    own = sysconfig.get_path("scripts"), os.path.join(sys.prefix, "Library", "bin")
    if not (mpiexec := shutil.which("mpiexec", path=os.pathsep.join([*own, *os.get_exec_path()]))):
        raise _lacking("MPI")
    return [
        mpiexec,
        "-n",
        str(ranks),
        sys.executable,
        "-P",
        "-m",
        "bowdrill",
        "run",
        "--mpi",
        *words,
    ]


def start(ranks: int, words: Sequence[str]) -> int:
    """Each rank gets its share of the cores. Whatever ends this process ends them too."""
    whole = command(ranks, words)
    os.environ.setdefault("NUMBA_NUM_THREADS", str(max(1, _cores() // ranks)))
    os.environ.setdefault("OMP_NUM_THREADS", os.environ["NUMBA_NUM_THREADS"])
    os.environ["BOWDRILL_RANKS"] = str(ranks)
    if os.name != "nt":
        os.execv(whole[0], whole)
    return subprocess.call(whole)


def _cores() -> int:
    process = psutil.Process()
    return len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else os.cpu_count() or 1


def _join() -> Any:
    """Return this process's wire, having set what `torchrun` would."""
    from module2_tensors.given.tensor import stand_ins
    from module3_fast.given.drivers import cuda
    from module4_nn.given.distributed import mpi, world

    try:
        wire = world.state.wire = mpi.Mpi()
    except (ImportError, RuntimeError) as error:
        raise _lacking(f"MPI ({str(error).splitlines()[0]})") from None
    if wire.size != int(os.environ.get("BOWDRILL_RANKS", wire.size)):
        raise UsageError("mpiexec and mpi4py belong to different MPIs. Install the extra `mpi`.")
    here = wire.channel.Split_type(wire.library.COMM_TYPE_SHARED)
    hosts = list(dict.fromkeys(wire.channel.allgather(wire.library.Get_processor_name())))
    facts = {"RANK": wire.rank, "WORLD_SIZE": wire.size, "LOCAL_RANK": here.rank}
    facts |= {
        "LOCAL_WORLD_SIZE": here.size,
        "GROUP_RANK": hosts.index(wire.library.Get_processor_name()),
    }
    os.environ.update({name: str(value) for name, value in facts.items()})
    os.environ.setdefault("MASTER_ADDR", hosts[0])
    os.environ.setdefault("MASTER_PORT", "29500")
    stand_ins["cuda"] = "cuda" if cuda.is_available() else "cpu"
    if wire.rank == 0 and stand_ins["cuda"] == "cpu":
        print("bowdrill: there is no GPU, so `cuda` means a rank's own CPU.", file=sys.stderr)
    return wire


def as_a_rank(execute: Callable[[], int]) -> int:
    """Run a script as one rank. If it fails in any way, say which, and end them all."""
    wire = _join()
    for stream in sys.stdout, sys.stderr:  # So that the ranks' lines are whole, and prompt.
        stream.reconfigure(line_buffering=True, write_through=False)  # type: ignore[union-attr]
    status: Any = 1
    try:
        try:
            status = execute()
        except SystemExit as leaving:
            status = leaving.code or 0
        if not status:
            status = 1
            wire.close()
            return 0
        if not isinstance(status, int):
            print(status, file=sys.stderr)
    except (UsageError, RuntimeError) as error:
        print(error, file=sys.stderr)
    except KeyboardInterrupt:
        status = 130
    except BaseException:
        traceback.print_exc()
    print(f"bowdrill: rank {wire.rank} has failed, so all the ranks are ended.", file=sys.stderr)
    sys.stdout.flush()
    time.sleep(GRACE)
    wire.channel.Abort(status if isinstance(status, int) and status % 256 else 1)
    return 1
