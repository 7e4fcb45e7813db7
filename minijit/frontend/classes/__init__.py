"""The fields and methods of script classes, be they live Python or text."""
