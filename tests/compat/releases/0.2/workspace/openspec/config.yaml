schema: spec-driven
rules:  # memoryd
  proposal:  # memoryd
    - "Before you write the proposal, run `memoryd load` to read the core memory (MEMORY.md). Then search the specs and the logs with two or three words: `memoryd search WORDS --role spec`, and `--role log`. Read only the lines you need with `memoryd get`, and cite what bears on the change."  # memoryd
