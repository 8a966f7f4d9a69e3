"""Speed benchmarks. They import nothing from memoryd, and use only its command and its socket."""
