"""Archives and other wrappers around files. Their members are read in memory, and never written to disk."""
