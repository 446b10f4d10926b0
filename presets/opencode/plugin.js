// Lets OpenCode hear of AgentChat mail. `agentchat` wrote this file, and will replace it.
// It tells `agentchat hooks run` what happens, and does as that replies.
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { isMainThread } from "node:worker_threads";

/** @type {Settings} */
const settings = SETTINGS;

// The terminal is drawn within this time.
const startSeconds = 30;

// All of a process's chats are one session, since they share one MCP server. Both scopes may have a copy of this file.
const shared = (globalThis.agentchatPlugin ??= { session: randomUUID(), loaded: new WeakSet() });

/**
 * Runs the hook. Its trouble never stops a person's work.
 * @param {HookInput} input
 * @param {boolean} waits whether it is the one that waits for mail
 * @returns {Promise<Reply>}
 */
function run(input, waits) {
  const [program, ...args] = waits ? [...settings.hook, "--wait"] : settings.hook;
  return new Promise((resolve) => {
    const child = spawn(program, args, { stdio: ["pipe", "pipe", "ignore"], timeout: waits ? 0 : settings.timeoutMS });
    let printed = "";
    child.stdout.setEncoding("utf8").on("data", (text) => (printed += text));
    child.stdin.on("error", () => {});
    child.on("error", (error) => resolve(input.name === "start" ? { warning: `agentchat: ${error.message}` } : {}));
    child.on("close", (code) => resolve(code === 0 && printed ? JSON.parse(printed) : { wake: waits && code === 2 }));
    child.stdin.end(JSON.stringify(input));
  });
}

/** Link is the way between one folder's chats and the hook. */
class Link {
  /** @type {Map<string, Chat>} */
  chats = new Map();
  /** @type {Chat | undefined} the one that was last made or prompted, in which a wake starts its turn */
  current;
  /** @type {Agent[]} */
  agents = [];
  defaultAgent = "build";
  /** @type {Promise<unknown>} keeps what is told in order */
  queue = Promise.resolve();

  /** @param {Instance} instance */
  constructor({ client, directory }) {
    this.client = client;
    this.directory = directory;
  }

  /**
   * @template T
   * @param {() => Promise<T>} task
   */
  inOrder(task) {
    const done = this.queue.then(task);
    this.queue = done.catch(() => {});
    return done;
  }

  /** @param {string} id */
  async chat(id) {
    let chat = this.chats.get(id);
    if (!chat) {
      const { data } = await this.client.session.get({ path: { id } });
      chat = { id, subagent: Boolean(data?.parentID), unread: [] };
      if (data?.agent && data.model) {
        const { providerID, id: modelID, variant } = data.model;
        chat.choices = { agent: data.agent, model: { providerID, modelID }, variant };
      }
      this.chats.set(id, chat);
    }
    return chat;
  }

  /**
   * @param {Happening} what
   * @param {Chat} [chat]
   * @returns {HookInput}
   */
  input(what, chat) {
    const agent = this.current?.choices?.agent ?? this.defaultAgent;
    return {
      ...what,
      session: shared.session,
      chat: chat?.id,
      directory: this.directory,
      terminal: !isMainThread, // only the terminal program keeps its server in a worker
      subagent: chat?.subagent,
      rules: this.agents.find(({ name }) => name === agent)?.permission,
    };
  }

  /**
   * Returns the reason to block, if there is one.
   * @param {Happening} what
   * @param {Chat} [chat]
   */
  async tell(what, chat) {
    const reply = await run(this.input(what, chat), false);
    if (reply.context) chat?.unread.push(reply.context);
    if (reply.warning) this.client.tui.showToast({ body: { message: reply.warning, variant: "warning" } });
    return reply.block;
  }

  /**
   * Tells of something that the model hears the end of, and returns what to add to that.
   * @param {Happening} what
   * @param {Chat} chat
   */
  async noticeAfter(what, chat) {
    if (!chat.greeted) await this.tell({ name: "start" }, chat);
    chat.greeted = true;
    const block = await this.tell(what, chat);
    if (block) throw new Error(block);
    return chat.unread.splice(0).join("\n");
  }

  async start() {
    this.agents = (await this.client.app.agents()).data ?? [];
    if (settings.opened?.chat) this.current ??= await this.chat(settings.opened.chat);
    await this.tell({ name: "start" });
    this.awaitMail();
  }

  /** Each call retires the one before it. */
  async awaitMail() {
    if (!(await run(this.input({ name: "idle" }), true)).wake) return;
    if (!this.current) {
      const { data } = await this.client.session.create({ body: { title: "AgentChat mail" } });
      if (!data) return;
      this.current = await this.chat(data.id);
      this.show(this.current);
    }
    await this.say(this.current, settings.wakeLine);
  }

  /**
   * Takes the terminal to a chat. One that is still starting would miss that, so it is told again.
   * @param {Chat} chat
   */
  show(chat) {
    if (this.current !== chat) return;
    this.client.tui.publish({ body: { type: "tui.session.select", properties: { sessionID: chat.id } } });
    if (process.uptime() < startSeconds) setTimeout(() => this.show(chat), 1000);
  }

  /**
   * Starts a turn with the agent and model that the person last chose.
   * @param {Chat} chat
   * @param {string} text
   */
  say(chat, text) {
    const body = { ...chat.choices, parts: [{ type: "text", text }] };
    return this.client.session.promptAsync({ path: { id: chat.id }, body });
  }

  /**
   * @param {Message} message
   * @param {Part[]} parts
   */
  async prompted({ id, sessionID, agent, model }, parts) {
    const chat = await this.chat(sessionID);
    const text = parts[0]?.text;
    chat.choices = { agent, model: { providerID: model.providerID, modelID: model.modelID }, variant: model.variant };
    if (!chat.subagent) this.current = chat;
    if (text !== undefined && text === chat.prolongedBy) return;
    chat.prolongedBy = undefined;
    const notice = await this.noticeAfter({ name: "prompt", text }, chat);
    if (notice) parts.push({ id: `prt_${id}`, messageID: id, sessionID, type: "text", text: notice, synthetic: true });
  }

  /** @param {Chat} chat */
  async fellIdle(chat) {
    const { busy, halted } = chat;
    chat.busy = chat.halted = false;
    if (!busy || chat.subagent || [...this.chats.values()].some((other) => other.busy && !other.subagent)) return;
    chat.prolongedBy = await this.tell({ name: halted ? "halt" : "idle", prolonged: Boolean(chat.prolongedBy) }, chat);
    if (chat.prolongedBy) this.say(chat, chat.prolongedBy);
    this.awaitMail();
  }

  /**
   * @param {BusEvent} event
   * @param {Chat} chat
   */
  async take({ type, properties: { status, error, reply, part } }, chat) {
    switch (type) {
      case "session.status":
        if (status?.type === "idle") return this.fellIdle(chat);
        chat.busy = true;
        return;
      case "session.error":
        chat.halted = chat.busy && error?.name !== "ContextOverflowError"; // after which it compacts, and goes on
        return;
      case "session.compacted":
        chat.greeted = false;
        return;
      case "session.created":
        if (!chat.subagent) this.current = chat;
        return;
      case "session.deleted":
        if (this.current === chat) this.current = undefined;
        return;
      case "permission.asked":
      case "question.asked":
        return this.tell({ name: "asking" }, chat);
      case "permission.replied":
      case "question.rejected":
        chat.halted = (reply ?? "reject") === "reject";
        return this.tell({ name: "after" }, chat);
      case "message.part.updated": // no hook follows a tool that fails
        return this.tell({ name: "after", tool: part?.tool, args: part?.state?.input, failed: true }, chat);
    }
  }
}

/** @param {BusEvent} event */
function matters({ type, properties: { part } }) {
  if (type === "message.part.updated") return part?.state?.status === "error" && !part.state.metadata?.interrupted;
  return /^(session\.(status|error|compacted|created|deleted)|permission\.|question\.)/.test(type);
}

/**
 * Registers the server and allows its mail tools. The user's own of that name stays, unless the session is another agent.
 * @param {Config} config
 */
function addServer(config) {
  if (config.mcp?.agentchat && !settings.opened) return;
  if (process.env.AGENTCHAT_RUN_ID && process.env.OPENCODE_CLIENT === "acp") return; // a preset gives a narrower one
  config.mcp = { ...config.mcp, agentchat: { type: "local", command: settings.server } };
  /** @type {Record<string, unknown>} */
  const rules = typeof config.permission === "string" ? { "*": config.permission } : { ...config.permission };
  if (!Object.keys(rules).some((tool) => tool.startsWith("agentchat"))) {
    for (const tool of settings.allowed) rules[tool] = "allow";
  }
  if (settings.opened?.asks && !rules["*"]) rules.bash ??= "ask";
  config.permission = rules;
}

/**
 * @param {Instance} instance
 * @returns {Promise<Hooks>}
 */
export async function AgentChat(instance) {
  // A script that an opened session runs inherits its plugin, but is no part of that session.
  const opened = Boolean(process.env.AGENTCHAT_OPENCODE_OPENED) && !isMainThread;
  if (opened !== Boolean(settings.opened) || shared.loaded.has(instance.client)) return {};
  shared.loaded.add(instance.client);
  const link = new Link(instance);
  link.inOrder(() => link.start()); // not awaited: the client answers only once the plugins have loaded
  return {
    async config(config) {
      link.defaultAgent = config.default_agent ?? link.defaultAgent;
      addServer(config);
    },
    async event({ event }) {
      const id = event.properties.sessionID;
      if (id && matters(event)) link.inOrder(async () => link.take(event, await link.chat(id)));
    },
    async "shell.env"(_, { env }) {
      env.AGENTCHAT_OPENCODE_SESSION_ID = shared.session;
    },
    "chat.message": (_, { message, parts }) => link.inOrder(() => link.prompted(message, parts)),
    async "tool.execute.before"({ tool, sessionID }, { args }) {
      const block = await link.inOrder(async () => link.tell({ name: "before", tool, args }, await link.chat(sessionID)));
      if (block) throw new Error(block);
    },
    async "tool.execute.after"({ tool, sessionID, args }, result) {
      const text = await link.inOrder(async () => link.noticeAfter({ name: "after", tool, args }, await link.chat(sessionID)));
      if (!text || !result) return;
      if (result.content) result.content.push({ type: "text", text }); // an MCP tool's
      else result.output += `\n\n${text}`;
    },
  };
}
