"""`load`: gather what an agent should read first, within a budget."""
