"""This package has a file for each agent host, which says what `connect` writes into that host's files.

To add a host, write a file like claude.py and add its line to registry.py. The edits that several hosts
share are in `patches`. hook.py handles the events that the hosts' hooks send.
"""
