// Takes OpenClaw's memory slot, and passes each request and each event to memoryd.
import { addCommands } from "./commands.js";
import { followConversations } from "./conversations.js";
import { connect } from "./daemon.js";
import { TOOLS, makeTool, nameOf } from "./tools.js";

const ADVICE =
  "Before you answer about past work, decisions or preferences, run memory_search with two or three words, " +
  "then memory_get for only the lines you need. When asked to remember something, use memory_remember.";

export default {
  id: "memoryd",
  name: "memoryd",
  kind: "memory",
  register(api) {
    const caller = (folder) => (method, params) => connect(api.pluginConfig, folder)(method, params);
    api.registerMemoryCapability({
      promptBuilder: ({ availableTools }) => (availableTools.has("memory_search") ? ["## Memory", ADVICE, ""] : []),
    });
    for (const definition of TOOLS) {
      if (api.pluginConfig?.socket) {
        api.registerTool(makeTool(definition, caller()));
      } else {
        // With no workspace named, each agent gets tools for the workspace around its own folder.
        const forAgent = ({ workspaceDir }) => makeTool(definition, caller(workspaceDir));
        api.registerTool(forAgent, { name: nameOf(definition) });
      }
    }
    api.registerCli(({ program, workspaceDir }) => addCommands(program, caller(workspaceDir)), {
      descriptors: [{ name: "memory", description: "Search the memory", hasSubcommands: true }],
    });
    if (api.on) followConversations(api);
  },
};
