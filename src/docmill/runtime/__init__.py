"""Consumes messages, schedules them, runs workers, retries, publishes results and acknowledges.

Workers' processes import this package too, so it imports nothing by itself.
"""
