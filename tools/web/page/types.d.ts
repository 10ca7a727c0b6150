// The JSON that `troupe web` and its page exchange. This file is for tsc, and is not served.
// Times are Unix milliseconds, and costs US dollars. A failure is {"error": "the cause, and what to do"}.

/** Where a session stands in the inbox, in the order of the inbox. */
export type Group = 'needs' | 'review' | 'failed' | 'running' | 'idle';

/** A session's object in `troupe ls --json`, and what the page needs besides. */
export interface Row {
  id: string;
  name: string | null;
  title: string | null;
  cwd: string;
  status: 'idle' | 'queued' | 'running' | 'waiting' | 'paused';
  updated: number;
  revision: number;
  tasks: number;
  cost: number | null;
  agent: string | null;
  model: string | null;
  parent: string | null;
  branch: string | null;
  changes: { files: number; added: number; removed: number } | null;
  check: 'passed' | 'failed' | null;
  merged: boolean;
  review: boolean;
  last_turn: { turn: number; status: string } | null;
  requests: { request: string; kind: 'permission' | 'question'; summary: string }[];

  group: Group;
  /** In words: "running", "stopped", "merged". */
  state: string;
  /** Why it needs its user, or stands still. */
  note: string | null;
  /** Where the user started it, which is outside its worktree. */
  folder: string;
  mode: 'plan' | 'ask' | 'edit' | 'auto';
  /** Shared by the entries of one `troupe try`. */
  race: string | null;
}

/** For each group that may have more rows, the `before` of GET /api/sessions?group=GROUP. */
export type Cursors = Partial<Record<Group, number>>;

/** A part of a list. `next` is the `before` of the part after it, or 0 at the end. */
export interface Slice<Item> {
  items: Item[];
  next: number;
}

/** A session that GET /api/search?q=WORDS has found, with the latest place that has the words. */
export interface Hit extends Pick<Row, 'id' | 'name' | 'title' | 'folder'> {
  time: number;
  kind: 'name' | 'prompt' | 'reply' | 'command';
  text: string | null;
}

/**
 * Markdown as a tree, from which the page makes elements: text, or a tag with its attributes and children.
 * The tags are p, h1 to h6, blockquote, ul, ol (start), li, hr, pre (data-lang) with code in it, table, thead, tbody, tr,
 * th and td (align), em, strong, del, code, br and a (href, which is http, https or mailto).
 */
export type Markup = string | [tag: string, attributes: Record<string, string>, ...children: Markup[]];

export interface Attachment {
  name: string | null;
  /** Of an image: the path from which it is fetched, with the token. */
  image?: string;
}

/** One part of a transcript. A later block with the same key takes its place. */
export type Block = {
  key: string;
  /** Blocks are shown in the order of this. It never changes. */
  seq: number;
  turn: number;
  time: number;
} & (
  | { kind: 'prompt'; text: string; origin: string; attachments: Attachment[]; steer?: boolean }
  /** `markup` replaces the top-level nodes from the index `from` on. */
  | { kind: 'reply' | 'thought'; from: number; markup: Markup[] }
  | { kind: 'plan'; entries: { text: string; status: 'pending' | 'in_progress' | 'completed' }[] }
  | {
      /** Also a set-up or a check. */
      kind: 'call';
      name: string;
      subject: string;
      status: 'waiting' | 'asking' | 'running' | 'ok' | 'error' | 'denied' | 'cancelled' | 'unknown';
      result?: string;
      input?: string;
      output?: string;
      diff?: string;
      /** The path from which the whole of what was clipped here is fetched. */
      more?: string;
      attachments?: Attachment[];
      /** The session of the subagent that it started. */
      agent?: string;
      task?: string;
    }
  /** A restart, the end of a turn or a round, an answer, a summary, a rewind, a merge or a notice. */
  | { kind: 'note'; tone: 'plain' | 'good' | 'warn' | 'bad'; text: string; detail?: string }
);

/** GET /api/sessions/ID/blocks?before=EARLIER. There may be no blocks, and still an `earlier`. */
export interface Earlier {
  blocks: Block[];
  earlier?: number;
}

// A call's `more` gives {input?, output?, diff?}, and GET /api/sessions/ID/output?task=TASK gives {output}.

export interface Request {
  request: string;
  kind: 'permission' | 'question';
  summary: string;
  /** The whole command, or the diff. */
  detail: string | null;
  is_diff: boolean;
  default: string | null;
  options: string[];
  /** Those of allow, session, always and deny that are valid, with the rules that each would add. */
  choices: { answer: string; rules: string[] }[];
  agent: string | null;
}

/** What is open in the session that a stream follows. */
export interface Live {
  row: Row;
  requests: Request[];
  /** Prompts that the model has yet to get. */
  queue: { turn: number; text: string; steer: boolean }[];
  subagents: string[];
  tasks: { task: string; command: string }[];
}

/** The events of GET /api/events?session=ID&after=SEQ, by name. Only the last three need a `session`. */
export interface Events {
  hello: { read_only: boolean; folder: string };
  /** One that is `whole`, as the first is, replaces the page's rows by the latest of each group. No subagent has a row. */
  rows: { rows: Row[]; deleted: string[]; whole?: boolean; next?: Cursors };
  host: { up: boolean };
  /** With `fresh`, the page drops the blocks that it has. `earlier` is the cursor for those before. */
  blocks: { blocks: Block[]; fresh?: boolean; earlier?: number };
  live: Live;
  gone: { error: string };
}

/** What every action answers with: the reports of its operations (api/action.h). */
export interface Done {
  output: string;
  /** What the user should be told. */
  notes: string[];
}

/** POST /api/prompt, which answers with `Done & {session: string, turn: number}`. */
export interface Prompt {
  /** A repeat with this key is the same prompt. */
  key: string;
  text: string;
  /** With none, the prompt starts a session. */
  session?: string;
  /** `data` is base64. */
  attachments?: { name: string; data: string }[];
  /** The files that the text names as @path are attached. */
  mentions?: boolean;
  steer?: boolean;
  shell?: boolean;
  compact?: boolean;
  /** The command that says when the job is done. */
  check?: string;

  // The rest is for a new session, and what is blank is left to the config.
  /** It may start with ~/, or be relative to where `troupe web` was started. */
  folder?: string;
  name?: string;
  model?: string;
  agent?: string;
  mode?: string;
  worktree?: boolean;
  budget?: number | null;
}

/** An attachment as the prompt box keeps it. */
export type Upload = { id: string; name: string; size: number; data: string };

export interface PromptDraft {
  text: string;
  /** What the host may have. `files` are ids, and `time` is 0 once it has been refused. */
  sent?: { key: string; text: string; files: string[]; steer: boolean; time: number };
}

/** What was typed into a request. `sent` is the body of a POST whose outcome is not known. */
export type AnswerDraft = Pick<Request, 'kind' | 'summary'> & { text: string; sent?: Record<string, any> };

/** A slash command. The page carries out one with `run`, which gives false if it was called off. */
export type Command = { name: string; description: string; hint?: string | null; run?: (live: Live, words: string) => unknown };

/** GET /api/sessions/ID/choices. A mode comes with its meaning. */
export type SessionChoices = { models: string[]; modes: Record<string, string>; commands: Command[] };

/** One of the latest `turns` of GET /api/sessions/ID/turns. */
export type Turn = { turn: number; prompt: string; rewound?: boolean };

/** GET /api/host: what `troupe status --json` has. A count is null if the actor that knows it is silent. */
export interface Host {
  version: string;
  home: string;
  running: boolean;
  actors: { name: string; role: string; pid: number | null; restarts: number | null; turns: number | null }[];
  troubles: { name: string; trouble: string }[];
}

/** A screen fills `root`, and lasts until `signal` is aborted. `parts` are those of its address. */
export type Screen = (root: HTMLElement, parts: string[], signal: AbortSignal) => void;

/** What `on` of api.js can listen to: the stream's events, its loss with any reason, and a change of pairing. */
export interface PageEvents extends Events {
  lost: string | null;
  token: null;
}

/** What `h` of dom.js takes. */
export type Child = Node | string | false | 0 | null | undefined | Child[];
export type Attributes = Record<string, string | number | boolean | null | undefined | ((event: any) => unknown)>;
export type IconName = keyof typeof import('./dom.js').ICONS;
export type MenuItem = { label: string; action: () => unknown; danger?: boolean } | false | null;

export interface ChangedFile {
  path: string;
  /** The path that it had, if it is renamed. */
  from: string | null;
  change: 'modified' | 'added' | 'deleted' | 'renamed';
  binary: boolean;
  /** What its lines do not show, such as a new mode. */
  remark: string | null;
  added: number;
  removed: number;
  /** Of its whole diff. `?file=DIGEST` gives its `hunks`, which are null here if they are too large. */
  digest: string;
  hunks: string | null;
}

/** GET /api/sessions/ID/changes. With `merged` nothing is left to merge, and these are what the session changed. */
export interface Changes {
  files: ChangedFile[];
  merged: boolean;
  notes: string[];
}

/** GET /api/sessions/ID/review?after=SEQ. It lacks a `check` or a `merge` if none has ended since. */
export interface Standing {
  row: Row;
  rounds: number;
  time: string;
  spent: string | null;
  /** In words, the check or the merge that is under way. */
  step: string | null;
  /** The key of that merge, if it can be stopped. */
  stop: string | null;
  check?: { command: string; text: string; output: string };
  merge?: { key: string; failure: string | null; into: string | null; commit: string | null };
}

/** A comment on a line of the diff whose digest it has. */
export interface Comment {
  path: string;
  digest: string;
  removed: boolean;
  line: number;
  code: string;
  text: string;
  /** Its text in the prompt that was last sent. */
  sent?: string;
}

export type OnLine = (file: ChangedFile, row: HTMLElement, line: import('./diff.js').DiffLine) => void;

/** GET /api/choices: what the form for a new session offers. */
export interface Choices {
  folder: string;
  /** The default, or else the `trouble` that there is with it. */
  model: string | null;
  trouble: string | null;
  models: string[];
  agents: string[];
  /** What each means, and the defaults for a model and for a hosted agent. */
  modes: Record<string, string>;
  mode: string;
  agent_mode: string;
}
