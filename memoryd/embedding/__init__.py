"""Vectors for semantic search: the model, the cache of vectors, and their similarity to a query."""
