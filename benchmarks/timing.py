"""Measures the time and memory of commands, with all their child processes."""

import os
import resource
import subprocess
import time
from contextlib import suppress
from statistics import median
from typing import NamedTuple

import psutil

_MEMORY_SAMPLE_SECONDS = 0.002


class Cost(NamedTuple):
    """The wall time and the CPU time of one command."""

    seconds: float
    cpu_seconds: float


def cost(command):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    started = time.perf_counter()
    done = subprocess.run(command, capture_output=True, env=os.environ | {"OMP_THREAD_LIMIT": "1"}, check=False)
    seconds = time.perf_counter() - started
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    assert done.returncode == 0, done.stderr
    return Cost(seconds, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)


def in_turns(commands, rounds):
    """The median cost of each named command. They take turns, so that other load affects them all alike."""
    costs = [{name: cost(command) for name, command in commands.items()} for _ in range(rounds)]
    return {name: Cost(*map(median, zip(*(each[name] for each in costs), strict=True))) for name in commands}


def process_tree(pid):
    return [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]


def cpu_seconds(pid):
    total = 0.0
    for process in process_tree(pid):
        with suppress(psutil.NoSuchProcess):
            used = process.cpu_times()
            total += used.user + used.system + used.children_user + used.children_system
    return total


def megabytes(processes):
    return sum(process.memory_info().rss for process in processes) / 2**20


def peak_megabytes(command):
    """The most memory that the command and its children held at one time."""
    process = psutil.Popen(command, stdout=subprocess.DEVNULL)
    peak = 0
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, megabytes(process_tree(process.pid)))
        time.sleep(_MEMORY_SAMPLE_SECONDS)
    assert process.returncode == 0
    return peak
