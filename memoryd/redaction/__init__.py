"""Find keys and passwords in text, so that nothing derived from a note repeats one."""
