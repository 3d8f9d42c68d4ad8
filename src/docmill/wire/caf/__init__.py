"""The task messages of CAF document workers. docs/moving-from-caf.md says where we differ from Java, and why."""
