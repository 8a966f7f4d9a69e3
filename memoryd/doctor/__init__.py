"""`memoryd doctor`: examine every part, and give the command that fixes what is wrong."""
