// OpenClaw gives the model its workspace's MEMORY.md and USER.md itself, so we must not give them again.
import { readFile } from "node:fs/promises";
import { join } from "node:path";

// OpenClaw cuts a longer file, and may cut out its permanent items.
const MAX_WHOLE_CHARS = { "MEMORY.md": 20_000, "USER.md": 4_000 };
// Each part of an injection starts with a line such as "=== MEMORY.md ===".
const PART_START = /^(?==== |<\/memoryd-context>)/m;

function contentLines(text) {
  const lines = text.split("\n").map((line) => line.trim());
  return lines.filter((line) => line && !/^(#|=== )/.test(line));
}

async function linesGiven(folder, name) {
  const text = folder ? await readFile(join(folder, name), "utf8").catch(() => "") : "";
  return text.length <= MAX_WHOLE_CHARS[name] ? contentLines(text) : [];
}

/** Return an injection without the parts that mostly repeat those files, or undefined if no part is left. */
export async function withoutOwnMemory(context, folder) {
  const given = await Promise.all(Object.keys(MAX_WHOLE_CHARS).map((name) => linesGiven(folder, name)));
  const known = new Set(given.flat());
  const parts = context.split(PART_START).filter((part) => {
    const lines = contentLines(part);
    return lines.filter((line) => known.has(line)).length <= lines.length / 2;
  });
  return parts.some((part) => part.startsWith("=== ")) ? parts.join("") : undefined;
}
