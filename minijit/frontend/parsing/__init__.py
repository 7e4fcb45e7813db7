"""Python text to small syntax trees."""
