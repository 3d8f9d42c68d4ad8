"""Outputs. Each is a pure function from an Extraction to bytes, with an entry in `registry`."""
