"""What the daemon needs as a process: its lock, its log, interpreter settings and the notices to systemd."""
