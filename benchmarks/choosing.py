"""The command line of a benchmark that has several measures."""

import argparse

from benchmarks.machine import processor


def chosen(description, *measures):
    """Those that the command line names, or all. Prints the heading of their tables."""
    by_name = {measure.__name__: measure for measure in measures}
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measures", nargs="*", metavar="MEASURE", help=f"{', '.join(by_name)}; by default, all")
    names = parser.parse_args().measures or list(by_name)
    if unknown := set(names) - set(by_name):
        parser.error(f"no such measure: {', '.join(unknown)}")
    print(processor())
    return [by_name[name] for name in names]
