"""These are the merge drivers. Users' git settings name these modules, so they must never move."""
