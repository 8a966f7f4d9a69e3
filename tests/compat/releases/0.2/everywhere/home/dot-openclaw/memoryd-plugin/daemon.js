// Calls the methods of memoryd's socket.
import { execFile } from "node:child_process";
import { createConnection } from "node:net";
import { promisify } from "node:util";

const ABSENT = new Set(["ENOENT", "ECONNREFUSED", "ECONNRESET", "EPIPE"]);
const TIMEOUT_MS = 120_000;

function send(path, method, params) {
  return new Promise((resolve, reject) => {
    let received = "";
    const socket = createConnection(path).setEncoding("utf8").setTimeout(TIMEOUT_MS);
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

// The socket that serves each folder, for a connection that names no workspace.
const sockets = new Map();

/** Return a function that calls the daemon of the connected workspace, or else of the one around `folder`. */
export function connect({ socket, command: [program, ...words], env }, folder) {
  return async (method, params = {}) => {
    const known = socket ?? sockets.get(folder);
    try {
      if (known) return await send(known, method, params);
    } catch (error) {
      if (!ABSENT.has(error.code)) throw error;
    }
    // Any command starts the daemon, or has its service do it.
    const options = { cwd: folder, env: { ...process.env, ...env }, timeout: TIMEOUT_MS };
    const { stdout } = await promisify(execFile)(program, [...words, "status", "--json"], options).catch(explain);
    sockets.set(folder, JSON.parse(stdout).socket);
    return send(sockets.get(folder), method, params);
  };
}

function explain(error) {
  throw new Error(error.stderr?.trim() || error.stdout?.trim() || error.message);
}
