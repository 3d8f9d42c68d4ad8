"""Queue names that docmill reserves or derives."""

REPLY_PREFIX = "docmill.reply."
"""A queue with this prefix is private to the client that waits for replies on it."""


def backlog_queue(input_queue: str) -> str:
    """Return the name of the queue that holds tenants' overflow from an input queue."""
    return f"{input_queue}.backlog"
