// Passes OpenCode's events to `memoryd hook`. `memoryd connect opencode` writes this file, and replaces it.
import { spawn } from "node:child_process";

const COMMAND = ["@PYTHON@", "-P", "-m", "memoryd"];
const TIMEOUT_MS = 10_000;

// OpenCode loads the user's copy of this file and then the project's. In each folder, only the last one acts.
const activeCopies = (globalThis[Symbol.for("memoryd.copies")] ??= new Map());

/** Send one event, and return the text to inject. A failure gives no text, and never stops the conversation. */
function send(payload) {
  return new Promise((resolve) => {
    const [program, ...words] = COMMAND;
    const child = spawn(program, [...words, "hook", "opencode"], {
      stdio: ["pipe", "pipe", "ignore"],
      timeout: TIMEOUT_MS,
    });
    let output = "";
    child.stdout.setEncoding("utf8").on("data", (chunk) => (output += chunk));
    child.stdin.on("error", () => {}).end(JSON.stringify(payload));
    child.on("error", () => resolve(""));
    child.on("close", () => resolve(output));
  })
    .then((output) => JSON.parse(output).context)
    .catch(() => "");
}

/** One session of OpenCode. Its memory goes in the system prompt, which no history keeps. */
class Conversation {
  memory = "";
  command = ""; // what the user typed, if the next prompt is a command's template
  isCompacting = false;
  #answer;
  #hasStarted = false;
  #queue = Promise.resolve("");

  constructor(id, cwd) {
    this.id = id;
    this.cwd = cwd;
  }

  /** Send an event after the earlier ones. OpenCode does not wait for a plugin to handle an event. */
  #send(event, fields) {
    this.#queue = this.#queue.then(() => send({ event, id: this.id, cwd: this.cwd, ...fields }));
    return this.#queue;
  }

  /** Pass on a prompt, and return the text to add to it. */
  async prompt(text, turn) {
    if (!this.#hasStarted) {
      this.#hasStarted = true;
      this.memory = await this.#send("start");
    }
    const context = await this.#send("prompt", { text: this.command || text, turn });
    this.command = "";
    if (this.memory) return context;
    this.memory = context; // the start gave nothing, so the prompt has made up for it
    return "";
  }

  async startAsSubagent(parentId) {
    this.memory ||= await this.#send("subagent", { id: parentId, turn: this.id });
  }

  /** Keep the latest text. Only the last one of a turn is the answer, and a summary is none. */
  noteText(text, turn) {
    if (this.#hasStarted && !this.isCompacting) this.#answer = { text, turn };
  }

  async compact() {
    this.isCompacting = true;
    if (this.#hasStarted) this.memory = (await this.#send("compacted")) || this.memory;
  }

  finishTurn() {
    if (this.#answer) this.#send("reply", this.#answer);
    this.#answer = undefined;
    this.isCompacting = false;
  }

  async end() {
    this.finishTurn();
    if (this.#hasStarted) await this.#send("end");
  }
}

function typedText(parts) {
  const typed = parts.filter((part) => part.type === "text" && !part.synthetic && !part.ignored);
  return typed.map((part) => part.text).join("\n");
}

export const Memoryd = async ({ client, directory }) => {
  const conversations = new Map();
  activeCopies.set(directory, conversations);

  function conversation(id) {
    if (!conversations.has(id)) conversations.set(id, new Conversation(id, directory));
    return conversations.get(id);
  }

  async function end(id) {
    const ending = conversations.get(id);
    conversations.delete(id);
    await ending?.end();
  }

  return {
    async "command.execute.before"(input) {
      conversation(input.sessionID).command = `/${input.command} ${input.arguments}`.trim();
    },

    async "chat.message"({ sessionID }, { message, parts }) {
      if (activeCopies.get(directory) !== conversations) return;
      const session = await client.session.get({ path: { id: sessionID } }).catch(() => ({}));
      if (session.data?.parentID) return conversation(sessionID).startAsSubagent(session.data.parentID);
      const text = await conversation(sessionID).prompt(typedText(parts), message.id);
      if (!text || !parts.length) return;
      // Parts are sorted by their ids, so this one stays last.
      const id = `${parts.at(-1).id}m`;
      parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true });
    },

    async "experimental.chat.system.transform"({ sessionID }, { system }) {
      const memory = conversations.get(sessionID)?.memory;
      // The request for a title may go to another model, and has no use for the memory.
      if (!memory || system[0]?.startsWith("You are a title generator")) return;
      // Some models accept only one system message.
      system.push([system.pop(), memory].filter(Boolean).join("\n\n"));
    },

    async "experimental.text.complete"({ sessionID, messageID }, { text }) {
      conversations.get(sessionID)?.noteText(text, messageID);
    },

    async "experimental.session.compacting"({ sessionID }) {
      await conversations.get(sessionID)?.compact();
    },

    async event({ event: { type, properties } }) {
      const current = conversations.get(properties?.sessionID);
      if (type === "session.idle") current?.finishTurn();
      if (type === "session.compacted" && current) current.isCompacting = false;
      if (type === "session.deleted") await end(properties.info.id);
    },

    async dispose() {
      await Promise.all([...conversations.keys()].map(end));
    },
  };
};
