"""The hardware that the figures belong to."""

import os
import platform
import re
from pathlib import Path

_VECTOR_FLAGS = ("avx2", "avx512f", "avx512_vnni", "avx512_bf16", "amx_bf16")


def cores() -> int:
    return len(os.sched_getaffinity(0))


def vector_flags() -> list[str]:
    present = _cpu("flags").split()
    return [flag for flag in _VECTOR_FLAGS if flag in present]


def describe() -> str:
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return (
        f"{cores()} cores of {_cpu('model name') or platform.machine()} "
        f"({', '.join(vector_flags())}), {memory:.0f} GiB, Python {platform.python_version()}; "
        f"load average {os.getloadavg()[0]:.1f} at the start"
    )


def _cpu(field: str) -> str:
    found = re.search(rf"^{field}\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return found[1] if found else ""
