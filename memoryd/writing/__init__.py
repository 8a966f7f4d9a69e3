"""These operations add text to the notes: `remember`, the capture of conversations, and `digest`."""
