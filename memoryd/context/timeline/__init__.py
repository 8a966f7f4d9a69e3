"""`timeline`: what happened, day by day."""
