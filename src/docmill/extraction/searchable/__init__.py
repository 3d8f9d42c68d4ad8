"""Makes searchable PDFs: the source, with the words from OCR as invisible text over its scans.

Only `model` and `page_warnings` are for the parent process. The other modules open the file, and so run in a child,
starting from `jobs`.
"""
