// What the page reads of the relay's feed. The whole of it is in api/overview.go.

type Tone = "" | "good" | "busy" | "warning" | "bad";

interface Part<T> { items: T[]; next?: string }

interface Overview {
  version: string;
  now: string;
  you: string;
  totals: Totals;
  projects: string[];
  agents?: Part<Agent>;
  runs?: Part<Run>;
  conversations?: Part<Conversation>;
  thread?: Thread;
  locks?: Part<PathLock>;
  tickets?: Board;
  approvals?: Part<Approval>;
  activity?: Part<Happening>;
}

interface Totals {
  agents: number; reachable: number; working: number; in_trouble: number;
  runs: number; failed_runs: number; cost_usd: number;
  locks: number; waiters: number; approvals: number; unread: number;
}

interface Agent {
  handle: string; status_line?: string; activity: string; listeners: number; last_seen: string | null;
  trouble?: string; tone: Tone; owed?: number; last_run?: Run; timeline: Run[]; timeline_cut?: boolean;
}

interface Run {
  id: string; agent: string; state: string; woken_by: string; outcome: string; tone: Tone;
  started_at: string; duration_ms: number; input_tokens?: number; output_tokens?: number; cost_usd?: number;
}

interface Conversation { id: string; title: string; between?: string[]; members: number; unread: number; last?: Message }

interface Thread extends Conversation { messages: Message[]; earlier: boolean; write_to: string[]; mentions_only: boolean }

interface Message { id: string; seq: number; sender: string; at: string; text: string; notice?: boolean; importance: string }

interface PathLock {
  id: string; project: string; state: string; agent: string; paths: string[]; more_paths?: number; reason?: string;
  created_at: string; expires_at: string | null; waiters: string[]; behind: string[];
}

interface Board {
  project: string; columns: { state: string; total: number; tickets: Ticket[] }[]; linked: Ticket[]; linked_cut?: boolean; next?: string;
}

interface Ticket {
  number: number; title: string; body?: string; owner?: string; state: string;
  ready: boolean; depends_on: number[]; waiting_on: number[]; needed_by: number[];
}

interface Approval {
  project: string; number: number; requester: string; summary: string; digest: string;
  paths: string[]; protected?: string[]; unlocked?: string[]; expires_at: string; can_decide: boolean;
}

interface Happening { id: string; at: string; project?: string; actor: string; text: string; tone: Tone }

/** Where in the dashboard the reader is. It lives in the address's fragment. */
interface Route { view: string; params: URLSearchParams }

/** What a view is drawn from. `now` is by the relay's clock, in milliseconds. */
interface Scene { route: Route; overview: Overview; now: number }

interface View { name: string; title: string; parts: string; draw(scene: Scene): Child; count?(totals: Totals): number }

type Child = Node | string | number | false | null | undefined | Child[];
