"""Pure functions of text, with no knowledge of Markdown: encodings, index terms and dates."""
