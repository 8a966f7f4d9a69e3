// Passes OpenClaw's events to `memoryd hook`, for the gate, injection and capture.
import { spawn, spawnSync } from "node:child_process";
import { withoutOwnMemory } from "./own_memory.js";

const TIMEOUT_MS = 10_000;
// A chat has no end of its own, so this much silence counts as one.
const IDLE_MS = 10 * 60_000;
// OpenClaw keeps MEMORY.md out of these sessions, and we keep the rest of the memory out too.
const NOT_PRIVATE = /(^|:)(group|channel|subagent|cron):/;

// OpenClaw may load the plugin several times in one process.
const conversations = (globalThis[Symbol.for("memoryd.conversations")] ??= endingAtExit(new Map()));

/** `openclaw agent --local` tells of no end, and just exits. */
function endingAtExit(open) {
  process.once("exit", () => open.forEach((conversation) => conversation.endNow()));
  return open;
}

/** One session of OpenClaw. Its memory goes in the system prompt, which no history keeps. */
class Conversation {
  #memory;
  #idleTimer;
  #queue = Promise.resolve("");

  constructor(settings, key, { sessionId, workspaceDir }) {
    const [program, ...words] = settings.command;
    this.command = [program, [...words, "hook", "openclaw"]];
    this.options = { env: { ...process.env, ...settings.env }, timeout: TIMEOUT_MS };
    this.key = key;
    this.isPrivate = !NOT_PRIVATE.test(key);
    this.fields = { id: sessionId ?? key, cwd: workspaceDir };
  }

  /** Send an event after the earlier ones, and return the text to inject. A failure gives no text. */
  #send(event, fields) {
    const run = (resolve) => {
      const child = spawn(...this.command, { ...this.options, stdio: ["pipe", "pipe", "ignore"] });
      let output = "";
      child.stdout.setEncoding("utf8").on("data", (chunk) => (output += chunk));
      child.stdin.on("error", () => {}).end(JSON.stringify({ event, ...this.fields, ...fields }));
      child.on("error", () => resolve(""));
      child.on("close", () => resolve(output));
    };
    this.#queue = this.#queue
      .then(() => new Promise(run))
      .then((output) => JSON.parse(output).context)
      .catch(() => "");
    return this.#queue;
  }

  /** Begin a turn, and return what to add to its prompt. `text` is empty unless the user typed it. */
  async prompt(text, turn) {
    clearTimeout(this.#idleTimer);
    this.isCaptured = this.isPrivate && Boolean(text);
    if (!this.isPrivate) {
      await this.#send("resumed");
      return undefined;
    }
    this.#memory ??= await this.#send("start");
    const context = await this.#send("prompt", { text, turn });
    const recalled = this.#memory ? context : "";
    this.#memory ||= context; // if the start gave nothing, the prompt has made up for it
    return {
      appendSystemContext: await withoutOwnMemory(this.#memory, this.fields.cwd),
      prependContext: await withoutOwnMemory(recalled, this.fields.cwd),
    };
  }

  async reply(text, turn) {
    clearTimeout(this.#idleTimer);
    this.#idleTimer = setTimeout(() => this.end(), IDLE_MS).unref();
    await this.#send("reply", { text: this.isCaptured ? text : "", turn });
  }

  async compacted() {
    if (this.isPrivate) this.#memory = (await this.#send("compacted")) || this.#memory;
  }

  async end() {
    clearTimeout(this.#idleTimer);
    conversations.delete(this.key);
    await this.#send("end");
  }

  endNow() {
    spawnSync(...this.command, { ...this.options, input: JSON.stringify({ event: "end", ...this.fields }) });
  }
}

/** Return what the user typed. A heartbeat or a message from another session has no such text. */
function typedText({ prompt, currentUserMessage }, { trigger = "user", inputProvenance }) {
  const origin = inputProvenance?.kind ?? "external_user";
  if (trigger !== "user" || origin !== "external_user") return "";
  return currentUserMessage ?? prompt;
}

function answerIn(messages) {
  const last = messages.at(-1);
  if (last?.role !== "assistant") return "";
  if (typeof last.content === "string") return last.content;
  const texts = last.content.filter((part) => part.type === "text");
  return texts.map((part) => part.text).join("\n");
}

export function followConversations(api) {
  const keyOf = (context) => context.sessionKey ?? context.sessionId ?? "default";
  const find = (context) => conversations.get(keyOf(context));

  api.on("before_prompt_build", async (event, context) => {
    const earlier = find(context);
    if (earlier && context.sessionId && earlier.fields.id !== context.sessionId) await earlier.end();
    const key = keyOf(context);
    if (!conversations.has(key)) conversations.set(key, new Conversation(api.pluginConfig, key, context));
    return find(context).prompt(typedText(event, context), context.runId);
  });
  api.on("agent_end", ({ messages }, context) => find(context)?.reply(answerIn(messages), context.runId));
  api.on("after_compaction", (_event, context) => find(context)?.compacted());
  api.on("session_end", async ({ sessionId, reason }, context) => {
    const ended = find(context);
    if (reason !== "compaction" && ended?.fields.id === sessionId) await ended.end();
  });
}
