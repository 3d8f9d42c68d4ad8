"""The numbers that a payment needs: accounts, the supplier's VAT number and the payment reference.

python-stdnum is imported where it is used, because it takes longer to load than an invoice takes to read.
"""
