// Answers `openclaw memory search`, `index` and `status`.

export function addCommands(program, call) {
  const memory = program.command("memory").description("Search the memory");
  const action = (method, params, show) => async (...given) => {
    try {
      const result = await call(method, params(...given));
      process.stdout.write((given.at(-2).json ? JSON.stringify(result, null, 2) : show(result)) + "\n");
    } catch (error) {
      process.stderr.write(`memoryd: ${error.message}\n`);
      process.exitCode = 1;
    }
  };
  const pointer = (r) => (r.newer ? `\n→ newer: ${r.newer.path}:${r.newer.startLine}` : "");
  const hit = (r) => `${r.score.toFixed(2)} ${r.path}:${r.startLine}-${r.endLine}\n${r.snippet}${pointer(r)}`;
  memory
    .command("search <query...>")
    .option("--max-results <n>", "at most this many", Number)
    .option("--min-score <x>", "leave out weaker results", Number)
    .option("--json", "print JSON")
    .action(
      action(
        "search",
        (words, { maxResults, minScore }) => ({ query: words.join(" "), maxResults, minScore }),
        ({ results }) => results.map(hit).join("\n\n") || "No match.",
      ),
    );
  memory
    .command("index")
    .option("--force", "rebuild it")
    .option("--json", "print JSON")
    .action(action("index", ({ force }) => ({ force }), ({ files }) => `${files} files indexed.`));
  memory
    .command("status")
    .option("--json", "print JSON")
    .action(action("status", () => ({}), (s) => `memoryd ${s.version}: ${s.files} files in ${s.root}, ${s.pending} pending`));
}
