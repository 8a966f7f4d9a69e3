"""The command line: parse the arguments, call the daemon, and print the result.

To start quickly, it imports only light parts of the standard library, and result types only for mypy.
"""
