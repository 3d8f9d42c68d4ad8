"""Finds the fields of invoices, credit notes and receipts, with no templates."""
