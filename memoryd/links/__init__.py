"""The graph of links between notes and the files around them."""
