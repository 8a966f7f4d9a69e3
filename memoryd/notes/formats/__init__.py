"""Other syntaxes that occur in notes: frontmatter, JSON Lines, log fields, comments and conflict markers."""
