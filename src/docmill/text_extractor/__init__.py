"""The text-extraction worker. Importing this package loads nothing: see `worker` and `settings`."""
