"""Erase text for good: plan what goes, carry that out, and find where the text still is."""
