"""The date of issue and the due date."""
