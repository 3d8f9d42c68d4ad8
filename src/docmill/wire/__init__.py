"""Messages to documents, and outcomes to messages."""
