"""The files of Microsoft Office and OpenDocument, and what their formats share."""
