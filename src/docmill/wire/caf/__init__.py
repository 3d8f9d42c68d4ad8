"""The task messages of CAF document workers. docs/how-to/moving-from-caf.md lists the differences from Java."""
