"""This package defines the settings, and reads them from the config files."""
