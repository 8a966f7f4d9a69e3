"""The structure of one Markdown note: outline, items, tags, anchors and links. It reads no disk or clock."""
