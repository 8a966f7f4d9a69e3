// Defines the tools that memoryd's instructions name. Each is one method of the socket.

const string = (description) => ({ type: "string", description });
const boolean = (description) => ({ type: "boolean", description });
const integer = (description) => ({ type: "integer", description });

export const TOOLS = [
  {
    method: "search",
    description: "Find passages in the notes, in any language. Two or three words work best. Follow `newer`.",
    required: ["query"],
    properties: {
      query: string(),
      maxResults: integer(),
      minScore: { type: "number" },
      path: string("A folder or glob"),
      tag: string(),
      since: string("2026-06-28, 2026-06 or 7d"),
      until: string(),
    },
  },
  {
    method: "get",
    description: "Read a part of a note.",
    required: ["path"],
    properties: { path: string("May end in :FROM-TO or #heading"), from: integer(), lines: integer() },
  },
  {
    method: "load",
    description: "What to read first: permanent rules, session state, core memory and recent logs.",
    properties: {
      question: string(),
      budget: integer("In tokens"),
      shared: boolean("Others can read this conversation"),
    },
  },
  {
    method: "timeline",
    description: 'What happened, day by day. Query a time ("last week"), a subject, or both.',
    properties: {
      query: string(),
      since: string(),
      until: string(),
      budget: integer("In tokens"),
      shared: boolean("Others can read this conversation"),
    },
    omit: "entries", // `text` says the same
  },
  {
    method: "remember",
    description: "Write to today's log. It is searchable on return.",
    required: ["text"],
    properties: {
      text: string(),
      title: string(),
      priority: string("P0, P1 or P2. Write to the core file: for ever, months or weeks. Needs `because`."),
      because: {
        type: "array",
        items: { type: "string" },
        description: "Two or more that hold: decision, reuse, loss, verifiable",
      },
      lesson: boolean("Write to the lessons"),
      state: boolean("Replace the session state"),
      replaces: string("Some text of the item that this corrects"),
      until: string("Its last day, as 2026-06-28"),
    },
  },
  { method: "save", description: "Index the notes that have changed. It commits nothing.", properties: {} },
  {
    method: "review",
    description: "What to tidy: conflicts, duplicates and more, each with its fix.",
    properties: { dismiss: string("The id of a wrong finding") },
  },
  {
    method: "expire",
    description: "Archive an item that is no longer true.",
    required: ["address"],
    properties: { address: string("Some text of the item, or PATH#heading"), force: boolean("Even if it is P0") },
  },
  {
    method: "move",
    description: "Shrink the core file: move a section to a topic file, and leave an anchor.",
    required: ["address"],
    properties: { address: string("PATH#heading"), to: string() },
  },
];

export const nameOf = ({ method }) => `memory_${method}`;

/** Keep the known arguments. Models send "" or null for an option that they don't want, and a string for a list. */
function cleaned({ properties, required = [] }, given) {
  const params = {};
  for (const [key, { type }] of Object.entries(properties)) {
    const value = given?.[key];
    if (value == null || (value === "" && !required.includes(key))) continue;
    params[key] = type === "array" && typeof value === "string" ? value.split(/[\s,]+/).filter(Boolean) : value;
  }
  return params;
}

/** Return a tool in OpenClaw's form. `call(method, params)` answers it. */
export function makeTool(definition, call) {
  const { method, description, properties, required = [] } = definition;
  return {
    name: nameOf(definition),
    label: nameOf(definition),
    description,
    parameters: { type: "object", properties, required },
    catalogMode: "direct-only", // otherwise the model must look the tool up before it can call it
    prepareArguments: (given) => cleaned(definition, given), // OpenClaw checks the schema after this
    async execute(_id, given) {
      // OpenClaw may report a thrown error as just "tool execution failed".
      const failure = (error) => ({ status: "error", error: error.message });
      const details = await call(method, cleaned(definition, given)).catch(failure);
      if (definition.omit) delete details[definition.omit];
      return { content: [{ type: "text", text: JSON.stringify(details) }], details };
    },
  };
}
