"""The workflow worker, which starts each document on its way through a CAF workflow."""
