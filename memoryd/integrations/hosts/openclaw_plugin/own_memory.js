// OpenClaw gives the model its workspace's MEMORY.md itself, so we must not give it again.
import { readFile } from "node:fs/promises";
import { join } from "node:path";

// OpenClaw cuts a longer file, and may cut out its permanent items.
const MAX_WHOLE_CHARS = 20_000;
// Each part of an injection starts with a line such as "=== MEMORY.md ===".
const PART_START = /^(?==== |<\/memoryd-context>)/m;

function contentLines(text) {
  const lines = text.split("\n").map((line) => line.trim());
  return lines.filter((line) => line && !/^(#|=== )/.test(line));
}

/** Return an injection without the parts that mostly repeat that file, or undefined if no part is left. */
export async function withoutOwnMemory(context, folder) {
  const own = folder ? await readFile(join(folder, "MEMORY.md"), "utf8").catch(() => "") : "";
  const known = new Set(own.length <= MAX_WHOLE_CHARS ? contentLines(own) : []);
  const parts = context.split(PART_START).filter((part) => {
    const lines = contentLines(part);
    return lines.filter((line) => known.has(line)).length <= lines.length / 2;
  });
  return parts.some((part) => part.startsWith("=== ")) ? parts.join("") : undefined;
}
