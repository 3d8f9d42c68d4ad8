"""The text-extraction worker, `worker.TextExtractor`, and `invoice_worker.InvoiceExtractor`, which can follow it."""
