"""Message formats. Each turns a message into a task, and the task's outcome into messages."""
