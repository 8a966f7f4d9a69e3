"""Merge two versions of one note."""
