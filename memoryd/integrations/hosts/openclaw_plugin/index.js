// Takes OpenClaw's memory slot, and passes each request to memoryd's socket.
import { execFile } from "node:child_process";
import { createConnection } from "node:net";
import { promisify } from "node:util";

const ABSENT = new Set(["ENOENT", "ECONNREFUSED", "ECONNRESET", "EPIPE"]);
const PATIENCE_MS = 120_000;

function send(path, method, params) {
  return new Promise((resolve, reject) => {
    let received = "";
    const socket = createConnection(path).setEncoding("utf8").setTimeout(PATIENCE_MS);
    socket.on("connect", () => socket.write(JSON.stringify({ jsonrpc: "2.0", id: 1, method, params }) + "\n"));
    socket.on("data", (chunk) => {
      received += chunk;
      if (!received.endsWith("\n")) return;
      try {
        const { result, error } = JSON.parse(received);
        error ? reject(new Error(error.message)) : resolve(result);
      } catch (error) {
        reject(error); // thrown from here, it would end the gateway
      }
      socket.destroy();
    });
    socket.on("timeout", () => socket.destroy(new Error("memoryd did not answer. Run `memoryd doctor`.")));
    socket.on("error", reject);
    socket.on("close", () => reject(Object.assign(new Error("memoryd went away."), { code: "ECONNRESET" })));
  });
}

function connect({ socket, command: [program, ...words], env }) {
  return async (method, params = {}) => {
    try {
      return await send(socket, method, params);
    } catch (error) {
      if (!ABSENT.has(error.code)) throw error;
    }
    // Any command starts the daemon, or has its service do it.
    await promisify(execFile)(program, [...words, "status"], { env: { ...process.env, ...env } });
    return send(socket, method, params);
  };
}

function tool(name, description, properties, answer) {
  return {
    name,
    label: name,
    description,
    parameters: { type: "object", properties, required: Object.keys(properties).slice(0, 1) },
    async execute(_id, given) {
      const params = Object.fromEntries(Object.keys(properties).map((key) => [key, given[key]]));
      // OpenClaw may report a thrown error as just "tool execution failed".
      const details = await answer(params).catch((error) => ({ status: "error", error: error.message }));
      return { content: [{ type: "text", text: JSON.stringify(details) }], details };
    },
  };
}

function commands(program, call) {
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

export default {
  id: "memoryd",
  name: "memoryd",
  kind: "memory",
  register(api) {
    const call = (method, params) => connect(api.pluginConfig)(method, params);
    api.registerMemoryCapability({
      promptBuilder: ({ availableTools }) =>
        availableTools.has("memory_search")
          ? ["## Memory", "Before you answer about past work, decisions or preferences, run memory_search with two or three words, then memory_get for only the lines you need.", ""]
          : [],
    });
    const search = { query: { type: "string" }, maxResults: { type: "integer" }, minScore: { type: "number" } };
    const get = { path: { type: "string" }, from: { type: "integer" }, lines: { type: "integer" } };
    api.registerTool(tool("memory_search", "Find passages in the notes, in any language.", search, (p) => call("search", p)));
    api.registerTool(tool("memory_get", "Read a part of a note.", get, (p) => call("get", p)));
    api.registerCli(({ program }) => commands(program, call), {
      descriptors: [{ name: "memory", description: "Search the memory", hasSubcommands: true }],
    });
  },
};
