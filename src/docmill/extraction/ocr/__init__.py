"""Pictures to words with boxes. `engines` and `result` are light; the other modules belong in a child process."""
