"""From the command to the first training step, as the progress bar shows it in a terminal."""

import os
import re
import statistics
import subprocess
import termios
import time
from collections.abc import Sequence
from contextlib import suppress

from tools.benchmark import targets
from tools.benchmark.bench import Bench
from tools.benchmark.processes import Failed, environment
from tools.benchmark.report import Part, Row

_STEP_TAKEN = re.compile(rb"likelihood:[^\r\n]*\| *[1-9]\d*/\d+ ")


def startup(bench: Bench) -> Part:
    _ = bench.prepared  # Reports a mistake in the input, and warms the file cache.
    commands = (bench.fresh_task("startup", "train") for _ in range(bench.flags.repeats))
    times = [seconds_to_first_step(command) for command in commands]
    name, seconds = "From the command to the first training step", statistics.median(times)
    row = Row(name, seconds, "s", "preparation included", at_most=targets.START_SECONDS)
    return Part([row], {"seconds": times})


def seconds_to_first_step(command: Sequence[str]) -> float:
    ours, theirs = os.openpty()
    termios.tcsetwinsize(theirs, (40, 160))
    shown, started = b"", time.perf_counter()
    with subprocess.Popen(command, stdout=theirs, stderr=theirs, env=environment()) as child:
        os.close(theirs)
        try:
            with suppress(OSError):  # Reading fails once the child has gone.
                while piece := os.read(ours, 4096):
                    shown += piece
                    if _STEP_TAKEN.search(shown):
                        return time.perf_counter() - started
        finally:
            child.kill()
            os.close(ours)
    raise Failed(f"The job ended before its first step:\n{shown.decode(errors='replace')}")
