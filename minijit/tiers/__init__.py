"""Decides which backend runs a call, and moves a function up as it gets hot."""
