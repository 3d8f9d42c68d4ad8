"""The loop: receive, batch, run a worker or a chain, retry, publish, settle, stop.

Workers' processes import this package too, so it imports nothing by itself.
"""
