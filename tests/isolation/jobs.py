import os
import subprocess
import sys
import time
from pathlib import Path

from docmill.isolation import ask, report


def hang_with_a_grandchild():
    report([os.getpid(), subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"]).pid])
    time.sleep(600)


def grow():
    hoard = b"x" * (300 << 20)
    time.sleep(600)
    return hoard


def ask_twice():
    return ask(1) + ask(2)


def wait_for_file(path):
    report(None)
    while not Path(path).exists():
        time.sleep(0.01)


def raise_what_cannot_be_pickled():
    raise ValueError(lambda: None)
