"""What can be known of a graph without running it: its effects, its types and its errors."""
