"""The one write path for notes. Every change is all or nothing, and survives a crash or a second writer."""
