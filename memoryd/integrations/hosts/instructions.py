"""These texts tell an agent how to use its memory. Instruction files and the MCP server both hold them."""

READING = """\
1. Start with `memory_load`, or `memoryd load`, unless you were given a `<memoryd-context>`: it has the \
core memory and, once that is written, `memory/.abstract`, which says what else is there.
2. Before you answer about past work, decisions or preferences, search with two or three words: \
`memory_search`, or `memoryd search WORDS`. For what happened when, use `memory_timeline`, or \
`memoryd timeline last week`.
3. Read only the lines that you need: `memory_get`, or `memoryd get PATH:FROM-TO`.
"""
WRITING = """\
4. Write only when asked to save or remember: `memory_remember`, or `memoryd remember TEXT`. After you edit \
a note yourself, call `memory_save`, or run `memoryd save`.
5. When a fact changes, replace it: `replaces` in `memory_remember`, or \
`memoryd remember NEW --replaces 'OLD TEXT'`. A search hit with `newer` is outdated: read the newer place.
6. When asked to tidy the memory, work through `memory_review`, or `memoryd review`. To shrink the core \
file, move a section with `memory_move`, or `memoryd move 'MEMORY.md#Heading'`. It stays searchable.
"""
