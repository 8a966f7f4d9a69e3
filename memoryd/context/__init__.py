"""Operations that give an agent context: `get`, `load`, `map`, `related` and `graph`. They only read."""
