"""Buckets on an S3 server. `store.S3Store` is the entry point."""
