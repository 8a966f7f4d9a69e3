"""The names of `memoryd.notes.formats.abstract` that the merge driver imports from here."""

from memoryd.notes.formats.abstract import BEGIN, END, marked, outside_block, with_block

__all__ = ["BEGIN", "END", "marked", "outside_block", "with_block"]
