"""A benchmark's command line, and the environment variables that shorten it."""

import argparse
import os

from benchmarks.machine import processor

_SHORTENING = """environment variables:
  BENCH_ROUNDS=1    run this many rounds of each measure
  BENCH_SCALE=0.1   multiply each count of documents or pages by this"""


def chosen(description, *measures):
    """Return the measures that the command line names, or all of them. Print what they will run on."""
    by_name = {measure.__name__: measure for measure in measures}
    parser = argparse.ArgumentParser(
        description=description, epilog=_SHORTENING, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("measures", nargs="*", metavar="MEASURE", help=f"{', '.join(by_name)}; by default, all")
    names = parser.parse_args().measures or list(by_name)
    if unknown := set(names) - set(by_name):
        parser.error(f"no such measure: {', '.join(unknown)}")
    print(processor())
    if shortened := [f"{name}={os.environ[name]}" for name in ("BENCH_ROUNDS", "BENCH_SCALE") if name in os.environ]:
        print(f"Run with {' '.join(shortened)}")
    return [by_name[name] for name in names]


def rounds(default):
    return int(os.environ.get("BENCH_ROUNDS", default))


def scaled(count):
    return max(round(count * float(os.environ.get("BENCH_SCALE", 1))), 1)
