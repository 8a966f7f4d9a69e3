"""All notes are written here. Every change is all or nothing, and survives a crash or a second writer."""
