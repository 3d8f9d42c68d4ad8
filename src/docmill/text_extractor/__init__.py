"""The text-extraction worker. Start with `worker.TextExtractor`."""
