"""Reads the files that standard input names, each after its language and a space. It works in any release."""

import sys

import docmill

if __name__ == "__main__":
    for line in sys.stdin:
        language, file = line.rstrip("\n").split(" ", 1)
        print(len(docmill.extract(file, lang=language).text), flush=True)
