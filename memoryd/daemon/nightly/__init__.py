"""Decide when the janitor runs, run it, and keep the record of its runs."""
