"""The amounts on an invoice.

`notation` reads the numbers, `figures` pairs them with their labels, `equations` finds those that add up,
`total_choice` picks the total, and `totals` gives each its status.
"""
