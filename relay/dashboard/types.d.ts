// What the page reads of the relay's feed. The whole of it is in api/overview.go.

type Tone = "" | "good" | "busy" | "warning" | "bad";

interface Part<T> { items: T[]; next?: string; total?: number }

interface Overview {
  version: string;
  now: string;
  you: string;
  totals: Totals;
  projects: string[];
  has_run: boolean;
  agents?: Part<Agent>;
  runs?: Part<Run>;
  conversations?: Part<Conversation>;
  thread?: Thread;
  locks?: Part<PathLock>;
  tickets?: Board;
  approvals?: Part<Approval>;
  activity?: Part<Happening>;
  decisions?: Approval[];
  spend?: { zone: string; total: Spend; days: Spend[]; agents: Spend[]; tickets: Spend[] };
  needs?: { items: Need[]; more?: boolean };
  triggers?: Part<Trigger>;
  run?: RunPage;
  ticket?: TicketPage;
}

interface Totals {
  agents: number; reachable: number; working: number; in_trouble: number;
  runs: number; failed_runs: number; today: Cost;
  locks: number; waiters: number; approvals: number; unread: number;
}

interface Agent {
  handle: string; status_line?: string; activity: string; listeners: number; last_seen: string | null;
  paused?: boolean; troubles?: Trouble[]; owed?: number; last_run?: Run; timeline: Run[]; timeline_cut?: boolean;
}

interface Trouble { text: string; tone: Tone; until?: string }

interface Need { id: string; cause: string; agent?: string; project?: string; subject?: string; since?: string; text: string; remedy: string }

interface Cost { runs: number; unknown: number; usd: number }

interface Tokens { input_tokens?: number; cached_tokens?: number; output_tokens?: number }

interface Spend extends Cost, Required<Tokens> { name: string; project?: string; ticket?: number }

interface Run extends Tokens {
  id: string; agent: string; state: string; woken_by: string; outcome: string; tone: Tone;
  started_at: string; duration_ms: number; cost_usd?: number;
}

interface RunPage extends Run { detail?: string; conversation_id?: string; project?: string; ticket?: number; chain?: Chain; machine?: string }

interface Chain { id: string; runs: number; cost_usd: number; held: boolean }

interface Story {
  hosted: boolean; command?: string; ended?: boolean; problem?: string; lines?: { at: string; label: string; text: string; tone: Tone }[];
}

interface Conversation { id: string; title: string; between?: string[]; members: number; unread: number; last?: Message }

interface Thread extends Conversation { messages: Message[]; earlier: boolean; write_to: string[]; handles?: string[] }

interface Forecast { woken: string[]; others: { handle: string; why?: string }[]; unknown_mentions?: string[] }

interface Message { id: string; seq: number; sender: string; at: string; text: string; notice?: boolean; importance: string }

interface PathLock {
  id: string; project: string; state: string; agent: string; paths: string[]; more_paths?: number; reason?: string;
  checkout?: string; created_at: string; held_at: string | null; expires_at: string | null; renewed?: boolean; waiters: string[]; behind: string[];
}

interface Board {
  project: string; members: string[]; columns: { state: string; total: number; tickets: Ticket[] }[];
  linked: Ticket[]; linked_cut?: boolean; next?: string;
}

interface Ticket {
  number: number; title: string; body?: string; owner?: string; reviewer?: string; creator: string; state: string; reason?: string; commit?: string; tag?: string;
  ready: boolean; depends_on: number[]; waiting_on: number[]; needed_by: number[];
}

interface TicketPage extends Ticket { project: string; cost: Cost; members: string[]; related: Ticket[] }

interface TicketDiff { summary?: string; diff?: string; diff_cut?: boolean; problem?: string }

interface Trigger {
  name: string; handle: string; kind: string; next?: string[]; deliveries: Delivery[];
  spec: { to?: string; text?: string; cron?: string; every?: string; at?: string; project?: string; ticket?: boolean };
}

interface Delivery { at: string; result: string; detail?: string }

interface Approval {
  project: string; number: number; requester: string; summary: string; state: string; decided_by?: string; decided_at: string; reason?: string;
  paths: string[]; protected?: string[]; unlocked?: string[]; expires_at: string; diff?: string; warning?: string;
}

interface Happening { id: string; at: string; kind: string; project?: string; actor: string; text: string; tone: Tone }

/** Where in the dashboard the reader is. It lives in the address's fragment. */
interface Route { view: string; params: URLSearchParams }

/** `data` is the relay's folder as a shell takes it, or empty if commands find that by default. */
interface Pulse { data: string }

/** What a view is drawn from. `now` is by the relay's clock, in milliseconds. */
interface Scene extends Pulse { route: Route; overview: Overview; now: number }

interface View {
  name: string;
  title: string;
  parts: string;
  draw(scene: Scene): Child;
  /** The number on its tab. */
  count?(totals: Totals): number;
  /** The items on this page. When a later page has none left, the one before is shown. */
  listed?(overview: Overview): unknown[] | undefined;
  /** The address to show in place of this one, if any. */
  redirect?(route: Route, overview: Overview): string | undefined;
}

/** What a button or a form acts on. */
type About = Record<string, string | number | undefined>;

/** A lasting one stays until the next action. */
interface Toast { text: string; tone: Tone; lasting?: boolean }

type Child = Node | string | number | false | null | undefined | Child[];
