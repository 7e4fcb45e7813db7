"""Functions of each element that numpy lacks, or is slow at."""
