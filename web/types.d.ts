// What the pages read of the server's answers. openapi.yaml has all of it.

type Child = Node | string | null | undefined | false | Child[];

/** `signal` fires when the person leaves the page. */
type Page = (argument: string, signal: AbortSignal) => HTMLElement;

type Login = { name: string | null; team: boolean; can_pair: boolean };
type Device = { id: string; label: string; created_ms: number; seen_ms: number; is_current: boolean };

type Overview = {
  version: string;
  folder: string;
  preset: string;
  presets: { id: string; model: string }[];
  efforts: string[];
  backends: string[];
  approval: string;
  approvals: string[];
  commands: { name: string; arguments: string; help: string }[];
  unready: string | null;
  max_upload_mib: number;
};

type ListedThread = { id: string; title: string | null; folder: string | null; updated_ms: number; busy: boolean };
type Choices = Partial<Record<"preset" | "effort" | "backend" | "approval" | "folder", string | null>>;
type ThreadState = {
  busy: boolean;
  waiting: string[];
  choices: Choices;
  error: string | null;
  context_percent: number | null;
  cost: string | null;
};
type Snapshot = { id: string; state: ThreadState; earlier: number; events: ThreadEvent[]; cursor: string };

type MenuItem = { line: string; label: string; detail: string; preview: string | null };
type Effect =
  | { type: "text" | "markdown" | "copy"; text: string }
  | { type: "error" | "draft"; text: string; draft: string | null }
  | { type: "diffs"; diffs: [string, string][] }
  | { type: "menu"; text: string; items: MenuItem[] };

type PlanStep = { text: string; state: string };
type ChildState = { id: number; parent_id: number | null; name: string; state: string; tokens: number; doing: string };
type CallEnd = { text: string; is_error: boolean; diff?: string | null; duration_ms?: number; refusal?: { reason: string }; report?: { markdown: string } };

type Payloads = {
  command: { text: string };
  "run.start": object;
  "user.message": { text: string };
  "content.delta": { text: string };
  "reasoning.delta": { text: string };
  "content.reset": object;
  "llm.retry": { attempt: number; max_retries: number; reason: string };
  "llm.response": { text: string; cut_off?: boolean };
  "tool.call.start": { call_id: string; tool: string; summary: string };
  "tool.call.progress": { call_id: string; text: string };
  "tool.call.end": CallEnd & { call_id: string; tool: string };
  "check.start": { command: string };
  "check.end": { command: string; passed: boolean; text: string };
  "compaction.start": object;
  "compaction.end": { tokens_before: number; tokens_after: number };
  "plan.update": { steps: PlanStep[] };
  "child.update": ChildState;
  warning: { text: string };
  "run.end": { status: string };
  effect: Effect;
  "thread.state": ThreadState;
  "thread.moved": { id: string };
  resync: object;
};
type ThreadEvent = { [Kind in keyof Payloads]: { kind: Kind; payload: Payloads[Kind] } }[keyof Payloads];

type Approval = {
  tool: string;
  summary: string;
  diff: string | null;
  reason: string;
  needs: string;
  rules: string[];
  offers_all_commands: boolean;
  child?: { id: number; name: string };
};
type Question = { id: string; thread: string; title: string; at_ms: number } & (
  | ({ type: "approval" } & Approval)
  | { type: "choice"; prompt: string; options: string[] }
);
type Reply =
  | "yes"
  | { always: "thread" | "project" }
  | { all_commands: "thread" }
  | { no: { note: string | null } }
  | { text: string };

type FileEntry = { name: string; is_folder: boolean; bytes: number; modified_ms: number };

type WorkflowRun = { workflow_id: string; mode: string; status: string; created_ms: number; workspace: string };

type Task = {
  task_id: string;
  name: string;
  lifecycle: string;
  trigger: { trigger_type: string; expr: string; timezone: string | null };
  target: { input_text: string };
  next_run_at: string | null;
  last_run_at: string | null;
  preset_id: string | null;
  folder: string | null;
};
type ListedTask = Pick<Task, "task_id" | "name" | "lifecycle" | "next_run_at"> & { when: string };
type TaskRun = {
  task_id: string;
  name: string;
  status: string;
  scheduled_for: string | null;
  started_at: string | null;
  session_id: string | null;
  final_message_excerpt: string | null;
  error_message: string | null;
};
type Results = { unread: TaskRun[]; read: TaskRun[] };

type WorkItem = {
  id: string;
  title: string;
  status: string;
  priority: string;
  projectPaths: string[];
  nextActions: string[];
  finding: { evidence: string[] };
};
type Scan = { items: WorkItem[]; skipped: string[]; analysis: string | null };

type Lesson = {
  nutrient_id: string;
  kind: string;
  title: string;
  content: string;
  confidence: number;
  evidence: string;
  status: string;
  is_open: boolean;
};

type IndexedFile = { path: string; passages: number; embedded: number; state: string; error: string | null };
type Passage = { source: string; text: string; state: string };

type Tally = {
  calls: number;
  input_tokens: number;
  cached_tokens: number;
  output_tokens: number;
  costs: Record<string, number>;
};
type UsageReport = Tally & { by: Partial<Record<"day" | "model" | "purpose" | "session", Record<string, Tally>>> };
type Budget = { cost: number; tokens: number; max_cost: number | null; max_tokens: number | null };

type Verdict = { gate: string; passed: boolean; detail: string };
type SkillVersion = {
  number: number;
  parent: number | null;
  author: string;
  created_ms: number;
  state: string;
  disabled: boolean;
  gates: Verdict[];
  notes: string[];
  uses: number;
  errors: number;
};
type SkillHistory = {
  serving: number;
  in_file: number;
  rollout: { version: number; share: number } | null;
  versions: SkillVersion[];
};
type ListedSkill = { name: string; description: string; source: string };
type Skill = ListedSkill & { text: string; is_editable: boolean; gates: string[]; history: SkillHistory | null };
