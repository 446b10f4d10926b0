// What plugin.js uses of ours, of OpenCode's and of its runtime's.

/** plugin.go puts these in. */
declare const SETTINGS: Settings;
interface Settings {
  hook: string[];
  server: string[];
  allowed: string[];
  wakeLine: string;
  timeoutMS: number;
  opened?: { chat?: string; asks: boolean };
}
declare var agentchatPlugin: { session: string; loaded: WeakSet<object> } | undefined;

/** hooks.go reads these. */
interface Happening {
  name: "start" | "prompt" | "before" | "after" | "asking" | "idle" | "halt";
  text?: string;
  tool?: string;
  args?: unknown;
  failed?: boolean;
  prolonged?: boolean;
}
interface HookInput extends Happening {
  session: string;
  chat?: string;
  directory: string;
  terminal: boolean;
  subagent?: boolean;
  rules?: unknown[];
}
interface Reply { context?: string; block?: string; warning?: string; wake?: boolean }

/** A Chat is what OpenCode calls a session. */
interface Chat {
  id: string;
  subagent: boolean;
  /** Notices that came when the model could not be told. */
  unread: string[];
  choices?: { agent: string; model: Model; variant?: string };
  greeted?: boolean;
  busy?: boolean;
  /** Its turn is ending because of a person or a fault. */
  halted?: boolean;
  prolongedBy?: string;
}

interface Model { providerID: string; modelID: string; variant?: string }
interface Stored { parentID?: string; agent?: string; model?: { id: string; providerID: string; variant?: string } }
interface Agent { name: string; permission: unknown[] }
interface Message { id: string; sessionID: string; agent: string; model: Model }
interface Part {
  id: string;
  messageID: string;
  sessionID: string;
  type: string;
  text?: string;
  synthetic?: boolean;
  tool?: string;
  state?: { status: string; input: unknown; metadata?: { interrupted?: boolean } };
}
interface BusEvent {
  type: string;
  properties: { sessionID?: string; status?: { type: string }; error?: { name: string }; reply?: string; part?: Part };
}
interface Config {
  default_agent?: string;
  mcp?: Record<string, unknown>;
  permission?: string | Record<string, unknown>;
}
type Call<Data = unknown> = (request?: { path?: { id: string }; body?: object }) => Promise<{ data?: Data }>;
interface Instance {
  directory: string;
  client: {
    app: { agents: Call<Agent[]> };
    session: { get: Call<Stored>; create: Call<{ id: string }>; promptAsync: Call };
    tui: { showToast: Call; publish: Call };
  };
}
interface ToolCall { tool: string; sessionID: string; args?: unknown }
interface Hooks {
  config?(config: Config): Promise<void>;
  event?(input: { event: BusEvent }): Promise<void>;
  "shell.env"?(input: unknown, output: { env: Record<string, string> }): Promise<void>;
  "chat.message"?(input: unknown, output: { message: Message; parts: Part[] }): Promise<void>;
  "tool.execute.before"?(call: ToolCall, output: { args: unknown }): Promise<void>;
  "tool.execute.after"?(call: ToolCall, result?: { output: string; content?: object[] }): Promise<void>;
}

declare const process: { env: Record<string, string | undefined>; uptime(): number };
declare function setTimeout(task: () => void, ms: number): void;
declare module "node:crypto" { export function randomUUID(): string }
declare module "node:worker_threads" { export const isMainThread: boolean }
declare module "node:child_process" {
  export function spawn(program: string, args: string[], options: { stdio: string[]; timeout: number }): {
    stdin: { on(event: "error", take: () => void): void; end(text: string): void };
    stdout: { setEncoding(name: string): { on(event: "data", take: (text: string) => void): void } };
    on(event: "error", take: (error: Error) => void): void;
    on(event: "close", take: (code: number | null) => void): void;
  };
}
