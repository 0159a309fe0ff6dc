"""The examinations of `bowdrill doctor`. One that crashes is a finding, and the rest still run."""

import importlib.util
import os
import platform
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from importlib.metadata import version
from typing import NamedTuple

from bowdrill import paths
from bowdrill.console import quote
from bowdrill.course import tree
from bowdrill.errors import NotReleased

FIRST_DRIVER = {12: 525, 13: 580}  # NVIDIA's first driver for each generation of CUDA.
DRIVERS = "https://www.nvidia.com/drivers"
LEAST_FREE_BYTES = 200 * 2**20


class Finding(NamedTuple):
    status: str  # "ok"; "note", for what the course can do without; or "fault"
    detail: str
    advice: str = ""


def pip(*words: str) -> str:
    return quote(sys.executable, "-m", "pip", *words)


def python() -> Finding:
    detail = f"{platform.python_version()} on {platform.system()} {platform.machine()}"
    return Finding("ok", f"{detail}, at {sys.executable}")


def compiler() -> Finding:
    import numba

    detail = f"{numba.__version__}, with NumPy {version('numpy')}"
    if numba.config.DISABLE_JIT:
        return Finding("fault", f"{detail}, compiles nothing", "Unset NUMBA_DISABLE_JIT.")
    numba.njit(lambda x: x + 1)(1)
    return Finding("ok", f"{detail}, compiles for {platform.machine()}")


def threads() -> Finding:
    import numba

    used, cores = numba.get_num_threads(), numba.config.NUMBA_DEFAULT_NUM_THREADS
    detail = f"{used} on {cores} available cores, through {numba.threading_layer()}"
    if used != cores:
        return Finding("note", detail, "Unset NUMBA_NUM_THREADS to use one thread for each core.")
    return Finding("ok", detail)


def cache() -> Finding:
    folder = paths.cache()
    folder.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=folder).close()
    size = sum(file.stat().st_size for file in (folder / "kernels").rglob("*") if file.is_file())
    detail = f"{folder} holds {size / 2**20:.1f} MiB of kernels"
    if shutil.disk_usage(folder).free < LEAST_FREE_BYTES:
        advice = "Free some space, or set BOWDRILL_CACHE to a folder on another disk."
        return Finding("fault", f"{detail}, and its disk is nearly full", advice)
    return Finding("ok", detail)


def c_compiler() -> Finding:
    from bowdrill.hostgpu import compiler

    if trouble := compiler.trouble():
        return Finding(
            "note",
            f"{trouble}, so the tasks that generate C are skipped",
            compiler.advice(),
        )
    return Finding("ok", f"{quote(*compiler.find())} builds a library that loads")


def driver_version() -> str:
    """Return the version of NVIDIA's driver, such as "580.65.06", or "" if there is none."""
    if not (program := shutil.which("nvidia-smi")):
        return ""
    query = [program, "--query-gpu=driver_version", "--format=csv,noheader"]
    done = subprocess.run(query, capture_output=True, text=True, timeout=20)
    if done.returncode:
        raise RuntimeError(f"nvidia-smi failed: {done.stdout}{done.stderr}")
    return done.stdout.strip().partition("\n")[0]


def generation() -> int:
    """Return the newest CUDA that the driver can run. With no driver, either will compile."""
    found = driver_version()
    return 12 if found and int(found.partition(".")[0]) < FIRST_DRIVER[13] else 13


def driver() -> Finding:
    if not (found := driver_version()):
        advice = f"If this machine has an NVIDIA card, install its driver from {DRIVERS}"
        return Finding("note", "no NVIDIA driver", "" if sys.platform == "darwin" else advice)
    if int(found.partition(".")[0]) < FIRST_DRIVER[12]:
        return Finding("fault", f"{found} is too old for CUDA 12", f"Update it from {DRIVERS}")
    return Finding("ok", f"{found}, for CUDA {generation()}")


def cuda_compiler() -> Finding:
    if sys.platform == "darwin":
        return Finding("note", "NVIDIA makes none for macOS; the CUDA tasks do not need it")
    install = pip("install", f"numba-cuda[cu{generation()}]")
    if not importlib.util.find_spec("numba_cuda"):
        detail = "not installed; the CUDA tasks do not need it, but a GPU does"
        return Finding("note", detail, f"To install it: {install}")

    from module3_fast.given.cuda.compiler import is_installed

    detail = f"numba-cuda {version('numba-cuda')}, with cuda-bindings {version('cuda-bindings')}"
    if os.environ.get("NUMBA_ENABLE_CUDASIM", "0") != "0":
        return Finding("fault", f"{detail}, is only simulating", "Unset NUMBA_ENABLE_CUDASIM.")
    if not is_installed():
        return Finding("fault", f"{detail}, lacks NVIDIA's libraries", f"Run: {install}")
    if int(version("cuda-bindings").partition(".")[0]) > generation():
        return Finding("fault", f"{detail}, is too new for the driver", f"Run: {install}")
    return Finding("ok", detail)


def gpu() -> Finding:
    from module3_fast.given.drivers import cuda as cuda_driver

    if not cuda_driver.is_available() and not driver_version():
        return Finding("note", "none; the kernel checker runs the CUDA tasks without one")
    if not importlib.util.find_spec("numba_cuda"):
        return Finding("note", "cannot be used until the CUDA compiler is installed")

    from module0_operators.given.dtypes import DType
    from module3_fast.given.cuda.backend import CudaBackend

    backend, card = CudaBackend(), cuda_driver.driver()
    if backend.download(backend.scalar(7, DType.float32)).tolist() != [7]:
        raise RuntimeError(f"a kernel on the {card.name} gave the wrong result")
    return Finding("ok", "{}, sm_{}{}, has run a kernel".format(card.name, *card.capability))


def card() -> tuple[str, Finding]:
    """Return the device that `doctor --gpu` is to test: NVIDIA's, or else AMD's."""
    try:
        from module3_fast.given.drivers import cuda, hip, memory
    except NotReleased:
        return "", Finding("fault", "it cannot be tested until module 3 is released")
    try:
        found = cuda.driver()
        return "cuda", Finding("ok", "{}, sm_{}{}".format(found.name, *found.capability))
    except memory.GpuError as error:
        reason = str(error)
    try:
        return "hip", Finding("ok", hip.HipDriver().architecture)
    except memory.GpuError:
        return "", Finding("fault", "there is no GPU that can be used", f"For NVIDIA's: {reason}")


def examinations() -> dict[str, tuple[Callable[[], Finding], str]]:
    """Return each examination, with what to do if it raises."""
    reinstall = f"Run: {pip('install', '--upgrade', '--force-reinstall', 'numba')}"
    restart = f"Restart the machine, and if that fails reinstall the driver from {DRIVERS}"
    return {
        "Python": (python, ""),
        "Numba": (compiler, reinstall),
        "threads": (threads, "Unset NUMBA_THREADING_LAYER and NUMBA_NUM_THREADS, or mend Numba."),
        "cache": (cache, "Set BOWDRILL_CACHE to a folder that you may write to."),
        "C compiler": (c_compiler, "Check that the folder for temporary files can be written."),
        "driver": (driver, restart),
        "CUDA compiler": (cuda_compiler, "Mend any fault above, or else reinstall numba-cuda."),
        "GPU": (gpu, "Mend any fault above, and check CUDA_VISIBLE_DEVICES."),
    }


def examine() -> dict[str, Finding]:
    # A student's own files may be broken, and it is the machine that is being examined.
    tree.activate(tree.reference() if paths.REFERENCE.is_dir() else None)
    findings = {}
    for name, (examination, advice) in examinations().items():
        try:
            findings[name] = examination()
        except NotReleased:
            findings[name] = Finding("note", "not examined until module 3 is released")
        except Exception as error:
            findings[name] = Finding("fault", " ".join(str(error).split()) or repr(error), advice)
    return findings
