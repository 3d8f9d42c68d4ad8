import os
import subprocess
import sys
import time
from pathlib import Path

import psutil

from docmill.isolation import ask, report

kept = []


def hang_with_a_grandchild():
    report([os.getpid(), subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"]).pid])
    time.sleep(600)


def grow():
    hoard = b"x" * (300 << 20)
    time.sleep(600)
    return hoard


def grow_a_little():
    time.sleep(0.015)
    kept.append(b"x" * (4 << 20))
    return psutil.Process().memory_info().rss >> 20


def grow_while_talking(talk):
    for _ in range(100):
        grow_a_little()
        {"ask": ask, "report": report}[talk](None)


def print_everywhere():
    print("to stdout")
    for fd in (1, 2):
        os.write(fd, b"from native code\n")
    return "printed"


def ask_twice():
    return ask(1) + ask(2)


def wait_for_file(path):
    report(None)
    while not Path(path).exists():
        time.sleep(0.01)


def report_at_leisure(count, size, then_die):
    for number in range(count):
        report((number, bytes(size)), is_urgent=False)
    if then_die:
        os._exit(1)


def raise_what_cannot_be_pickled():
    raise ValueError(lambda: None)
