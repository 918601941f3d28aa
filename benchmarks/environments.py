"""What a measurement runs in: the light install, and the limits on the processor's instruction sets."""

import os
import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path

CLONE = Path(__file__).parents[1]
# What OpenBLAS, NumPy (under the names of versions 1 and 2) and glibc read. nmslib chooses nothing at run time.
AVX2_ALONE = {
    "OPENBLAS_CORETYPE": "Haswell",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512F AVX512CD AVX512_SKX AVX512_CLX AVX512_CNL AVX512_ICL AVX512_SPR",
    "GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX512F,-AVX512VL,-AVX512BW,-AVX512DQ,-AVX512CD",
}


def light_python(folder: Path) -> str:
    """The Python of a venv that has this clone's wheel, and no extras."""
    python, wheels = str(folder / "light/bin/python"), folder / "wheel"
    shutil.rmtree(wheels, ignore_errors=True)
    _run(sys.executable, "-m", "build", "--outdir", wheels, CLONE)
    _run(sys.executable, "-m", "venv", folder / "light")
    _run(python, "-m", "pip", "uninstall", "--yes", "--quiet", "spacy-ncl")
    _run(python, "-m", "pip", "install", "--quiet", *wheels.glob("*.whl"))
    return python


def venv_megabytes(python: str) -> float:
    """All the files of a Python's venv, pip and compiled modules included."""
    files = (Path(folder, name) for folder, _, names in os.walk(Path(python).parents[1]) for name in names)
    return sum(path.lstat().st_size for path in files) / 1e6


def instruction_sets() -> dict[str, dict[str, str]]:
    """By name, the environment variables for the processor's best, and for AVX2 if that is less."""
    flags = _flags()
    if "avx512f" in flags:
        return {"AVX-512": {}, "AVX2 alone": AVX2_ALONE}
    return {"AVX2 alone": AVX2_ALONE} if "avx2" in flags else {platform.machine(): {}}


def machine() -> str:
    cpu = Path("/proc/cpuinfo").read_text()
    name = next(iter(re.findall(r"^model name\s*: (.+)", cpu, re.MULTILINE)), platform.machine())
    vnni = "with" if _flags() & {"avx_vnni", "avx512_vnni"} else "without"
    return (
        f"{name} (at best {next(iter(instruction_sets()))}, {vnni} VNNI), {len(os.sched_getaffinity(0))} cores, "
        f"Python {platform.python_version()}. OMP_NUM_THREADS is {os.environ.get('OMP_NUM_THREADS', 'not set')}, "
        f"and the load average was {os.getloadavg()[0]:.1f} at the start."
    )


def _flags() -> set[str]:
    return set(Path("/proc/cpuinfo").read_text().split())


def _run(*command: object) -> None:
    subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL)
