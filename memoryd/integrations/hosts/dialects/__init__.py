"""This package has a file for each hook dialect: how a host names its events, and what reply it expects.

To add a dialect, write a file like claude.py and add its line to registry.py.
"""
