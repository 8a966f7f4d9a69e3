"""`search`: a query leads to candidates, then to scores, then to snippets. This package only reads."""
