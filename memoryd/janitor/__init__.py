"""The janitor: archive what has expired, restore it on request, and regenerate the abstracts."""
