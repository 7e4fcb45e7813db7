"""The bytes of an archive: the zip container, and the pickles in it that hold the values."""
