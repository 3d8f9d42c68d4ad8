"""Turns an extraction into an output format."""
