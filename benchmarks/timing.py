"""What commands cost, with all their child processes."""

import os
import resource
import subprocess
import time
from contextlib import suppress
from statistics import median
from typing import NamedTuple

import psutil


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float


def cost(command):
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    done = subprocess.run(command, capture_output=True, env=os.environ | {"OMP_THREAD_LIMIT": "1"}, check=False)
    seconds, after = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    assert done.returncode == 0, done.stderr
    return Cost(seconds, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)


def in_turns(commands, rounds):
    """The median cost of each named command. They take turns, so that a slow spell falls on all of them."""
    costs = [{name: cost(command) for name, command in commands.items()} for _ in range(rounds)]
    return {name: Cost(*map(median, zip(*(each[name] for each in costs), strict=True))) for name in commands}


def family(pid):
    return [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]


def cpu_seconds(pid):
    total = 0.0
    for process in family(pid):
        with suppress(psutil.NoSuchProcess):
            used = process.cpu_times()
            total += used.user + used.system + used.children_user + used.children_system
    return total


def megabytes(processes):
    return sum(process.memory_info().rss for process in processes) / 2**20


def peak_megabytes(command):
    """The most that the command and its children held at one time."""
    process, peak = psutil.Popen(command, stdout=subprocess.DEVNULL), 0
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, megabytes(family(process.pid)))
        time.sleep(0.002)
    assert process.returncode == 0
    return peak
