"""Speed benchmarks. They import nothing of memoryd, and drive it through its command and its socket."""
