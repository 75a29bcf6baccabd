// This file is generated from the Rust types by `make api`. Do not edit it.

type AppEntry = {
  /** It works once, within a minute. */
  url: string;
};

type AppRequest = {
  port: number;
  /** The page to open, with its query. It is `/` by default. */
  path?: string | null;
};

/** How one of several attempts at a task ended. */
type AttemptReport = {
  preset_id: string;
  session_id: SessionId | null;
  status: RunStatus;
  error: string | null;
  receipt: Receipt | null;
  chosen: boolean;
};

/** What a member has spent today, and the daily limits. A limit that is not set means no limit. */
type Budget = {
  cost: number;
  tokens: number;
  max_cost: number | null;
  max_tokens: number | null;
  /** Only a running server measures it, and only if there is a quota. */
  disk?: DiskUse | null;
};

/** Both counts are 0 for a file that is not text. */
type ChangedFile = {
  path: string;
  added: number;
  removed: number;
};

type CheckFailure = {
  /** Whether the check passed on the files as they were before the run, if that is known. */
  passed_before: boolean | null;
  /** The tests that the check's output names as failing. */
  tests: string[];
  /** Those of them that are known not to have failed before the run. */
  newly_failing: string[];
  /** Those of them that are known to have failed before the run. */
  failed_before: string[];
  /** Whether the check failed before the run too, but with other tests or other errors. */
  failed_differently: boolean;
};

/** What the project's check says of the files as the run left them. */
type CheckReport = {
  command: string | null;
  status: "passed" | "failed" | "not_run" | "none";
  reason?: "only_prose" | "needs_approval" | "missing_program" | "no_tests" | "timed_out" | "not_found" | "interrupted" | "refused" | "denied" | "too_slow" | null;
  failure?: CheckFailure | null;
};

type ChildName = {
  id: number;
  name: string;
};

type ChildState = {
  /** Counts the children of this process, from 1. */
  id: number;
  parent_id: number | null;
  session_id: SessionId;
  name: string;
  state: "waiting" | "running" | "done" | "failed" | "cancelled";
  /** Its model's answers so far. */
  step: number;
  tokens: number;
  /** Its latest call, or why it failed. */
  doing: string;
};

/** `None` leaves it to the settings. */
type Choices = {
  preset?: string | null;
  effort?: "none" | "low" | "medium" | "high" | "max" | null;
  /** `claude`, `codex`, or `kongming` for neither. */
  backend?: string | null;
  approval?: "interactive" | "accept_edits" | "llm" | "auto_allow" | "auto_deny" | "plan" | null;
  folder?: string | null;
};

type CreatedThread = {
  id: SessionId;
};

type Credentials =
  | {
      token: string;
    }
  | {
      pairing_code: string;
    }
  | Password;

type CurrentLogin = {
  /** The account's name, or null if the server has no team. */
  name: string | null;
  team: boolean;
  can_pair: boolean;
};

type Decider = "gate" | "person" | "nobody";

type Denial = {
  tool: string;
  summary: string;
  by: Decider;
  reason: string;
  /** The rules that refused it or, if nobody was there, those that would let it pass. */
  rules: string[];
  /** What it takes to let a call pass. */
  needs: "ordinary" | "unconfined" | "person";
};

type Device = {
  id: string;
  label: string;
  is_paired: boolean;
  created_ms: number;
  seen_ms: number;
  is_current: boolean;
};

type DiskUse = {
  bytes: number;
  max_mib: number;
};

/** The request succeeded, and there is nothing more to say. */
type Done = Record<string, unknown>;

/** The new text of a file. */
type Edit = {
  text: string;
  /** The text that was edited, or null for a new file. If the file has changed since, the status is 409. */
  was?: string | null;
};

/** What a command has to show, or why a line failed. */
type Effect =
  | {
      type: "text";
      text: string;
    }
  | {
      type: "markdown";
      text: string;
    }
  | {
      type: "copy";
      text: string;
    }
  /** Each file and its unified diff. */
  | {
      type: "diffs";
      diffs: [string, string][];
    }
  | {
      type: "menu";
      text: string;
      items: MenuItem[];
    }
  /** A message was taken back. `draft` is its text, to give back to the user. */
  | {
      type: "draft";
      text: string;
      draft: string;
    }
  /** A line failed. If it was not stored, `draft` is its text, to give back to the user. */
  | {
      type: "error";
      text: string;
      draft: string | null;
    };

/** A refusal or a failure. */
type ErrorBody = {
  error: string;
};

type Exit =
  | "timed_out"
  | {
      code: number;
    }
  | {
      signal: number;
    }
  /** The user, or kongming itself, ended it. */
  | "stopped";

type FileEntry = {
  name: string;
  is_folder: boolean;
  bytes: number;
  modified_ms: number;
};

/** How a file compares with what it was when it was indexed. */
type FileState = "current" | "changed" | "missing";

type FileText = {
  text: string;
};

type Finding = {
  evidence: string[];
};

type FolderListing = {
  entries: FileEntry[];
  /** Whether the folder has more entries than are listed. */
  is_cut: boolean;
};

/** The events of a thread that are not a run's own. */
type HostEvent =
  /** A slash command that the user typed. */
  | {
      kind: "command";
      payload: {
        text: string;
      };
    }
  | {
      kind: "effect";
      payload: Effect;
    }
  | {
      kind: "thread.state";
      payload: ThreadState;
    }
  /** A command has opened the thread with this id. */
  | {
      kind: "thread.moved";
      payload: {
        id: SessionId;
      };
    }
  /** The reader has missed events, and has to load the thread again. */
  | {
      kind: "resync";
      payload: Record<string, unknown>;
    };

type IndexReport = {
  tally: IndexTally;
  warnings: string[];
};

type IndexRequest = {
  paths: string[];
};

/** All but `passages` and `embedded` are counts of files. */
type IndexTally = {
  added: number;
  updated: number;
  unchanged: number;
  removed: number;
  failed: number;
  passages: number;
  embedded: number;
};

type IndexedFile = {
  path: string;
  passages: number;
  embedded: number;
  state: FileState;
  /** Why the file could not be read. */
  error: string | null;
};

type Lesson = {
  nutrient_id: string;
  /** One of `memory`, `workflow` and `error`. */
  kind: string;
  title: string;
  content: string;
  confidence: number;
  /** The words from the conversation that support the lesson. */
  evidence: string;
  source_session_id: string;
  /** What the user has decided, or `open`. */
  status: string;
  /** Whether the lesson still waits for a decision. */
  is_open: boolean;
};

type LessonDecided = {
  /** Tells the user what was done. */
  text: string;
};

type ListedCommand = {
  name: string;
  arguments: string;
  help: string;
};

type ListedKey = {
  name: string;
  provider: string;
  is_set: boolean;
};

type ListedPreset = {
  id: string;
  model: string;
};

type ListedSkill = {
  name: string;
  description: string;
  source: "built-in" | "base" | "home" | "project";
};

type ListedTask = {
  task_id: string;
  name: string;
  next_run_at: string | null;
  last_run_at: string | null;
  lifecycle: "scheduled" | "paused" | "disabled" | "exhausted" | "deleted";
  when: string;
  /** The status of the last run of a task that has no more ahead, unless that run went well. */
  unfinished: "running" | "completed" | "silent" | "skipped" | "failed" | "inactivity_timeout" | "abandoned" | "cancelled" | null;
};

type ListedThread = {
  id: SessionId;
  title: string;
  folder: string;
  updated_ms: number;
  busy: boolean;
};

type LoginKey = {
  /** Every later request has to send this together with the cookie. */
  key: string;
};

type MarkdownTexts = {
  texts: string[];
};

type MenuItem = {
  /** The line that chooses this item. */
  line: string;
  label: string;
  detail: string;
  preview: string | null;
};

type NewKey = {
  /** Null removes the key. */
  key?: string | null;
};

type NewMessage = {
  text: string;
  /** Any text that the sender chooses. A message with the id of one of the thread's last 20 is not taken again. */
  id?: string | null;
};

type NewTask = {
  when: string;
  prompt: string;
  name?: string | null;
  preset?: string | null;
  timezone?: string | null;
  /** With `trust`, it may change files and run commands in the sandbox without asking. */
  approval?: "fail_closed" | "trust" | null;
};

/** Tells a caller who is not logged in which ways of logging in there are. */
type NotLoggedIn = {
  error: string;
  team: boolean;
  sign_up: boolean;
};

type Outcome = {
  status: RunStatus;
  /** The last answer. */
  text: string;
  session_id: SessionId | null;
  turns: number;
  usage: Usage;
  cost: number | null;
  currency: string | null;
  denied: Denial[];
  /** `None` if no file was changed. */
  receipt: Receipt | null;
  attempts?: AttemptReport[];
  /** The commands of the background jobs that were stopped because the run ended. */
  stopped_jobs?: string[];
  /** Whether it failed because the provider was down or busy, so that the same run may pass later. */
  is_transient?: boolean;
  error: string | null;
};

type Overview = {
  version: string;
  folder: string;
  preset: string;
  presets: ListedPreset[];
  efforts: string[];
  backends: string[];
  approval: "interactive" | "accept_edits" | "llm" | "auto_allow" | "auto_deny" | "plan";
  approvals: string[];
  commands: ListedCommand[];
  /** Why no run could start now, or null if one could. */
  unready: string | null;
  max_upload_mib: number;
};

type OwnText = {
  text: string;
  path: string;
};

type Pairing = {
  url: string;
  qr_svg: string;
  /** How long the link is valid. */
  seconds: number;
};

type Passage = {
  path: string;
  place: string | null;
  heading: string;
  text: string;
  state: FileState;
  /** Where the passage is, such as `a.pdf, page 3, Terms > Delay`. */
  source: string;
};

type Password = {
  name: string;
  password: string;
};

type PasswordChange = {
  old: string;
  new: string;
};

type PlanStep = {
  text: string;
  state: "pending" | "active" | "done";
};

type Preview = {
  url: string;
};

type PreviewRequest = {
  path: string;
};

type Question = {
  id: string;
  thread: SessionId;
  /** What the run is about. */
  title: string;
  /** The folder that the run works in. */
  folder: string;
  at_ms: number;
} & (
  /** `rules` is what answering "always" would save; it cannot be answered so if there are none. */
  | {
      type: "approval";
      call_id: string;
      tool: string;
      summary: string;
      diff: string | null;
      reason: string;
      /** What it takes to let a call pass. */
      needs: "ordinary" | "unconfined" | "person";
      rules: string[];
      /** Whether it can be answered with [`Reply::AllCommands`]. */
      offers_all_commands: boolean;
      /** The sub-agent that wants to make the call, if it is not the main agent. */
      child?: ChildName | null;
    }
  | {
      type: "choice";
      prompt: string;
      options: string[];
    }
);

/** A run asks the user something. */
type QuestionEvent = {
  kind: QuestionKind;
  payload: QuestionPayload;
  run_id: string;
  turn: number;
  timestamp_ms: number;
};

type QuestionKind = "question";

type QuestionPayload = {
  /** The id that the question has in `/api/questions`. */
  id: string;
} & (
  /** `rules` is what answering "always" would save; it cannot be answered so if there are none. */
  | {
      type: "approval";
      call_id: string;
      tool: string;
      summary: string;
      diff: string | null;
      reason: string;
      /** What it takes to let a call pass. */
      needs: "ordinary" | "unconfined" | "person";
      rules: string[];
      /** Whether it can be answered with [`Reply::AllCommands`]. */
      offers_all_commands: boolean;
      /** The sub-agent that wants to make the call, if it is not the main agent. */
      child?: ChildName | null;
    }
  | {
      type: "choice";
      prompt: string;
      options: string[];
    }
);

type Readiness = {
  ready: boolean;
};

type Receipt = {
  files: ChangedFile[];
  /** How many more files were changed than `files` lists. */
  more_files: number;
  check: CheckReport;
  warnings: Weakening[];
  /** The hosts that sandboxed commands were allowed to reach. */
  hosts: string[];
};

type Refusal = {
  by: Decider;
  reason: string;
  /** What the user wrote as they refused. */
  note?: string | null;
};

type RemovedFiles = {
  removed: number;
};

type RemovedSkill = {
  /** The folder that has its files now. */
  kept: string;
};

type RenderedTexts = {
  html: string[];
};

type Reply =
  | "yes"
  | {
      /** How long an answer holds. */
      always: "thread" | "project";
    }
  /** This command and every later ordinary one run in the sandbox, unasked. */
  | {
      /** How long an answer holds. */
      all_commands: "thread" | "project";
    }
  | {
      no: {
        note?: string | null;
      };
    }
  /** An option of a choice, or the person's own words. */
  | {
      text: string;
    };

type ReplyRequest = {
  /** An approval takes `yes` or `no`, `always` if it has rules, and `all_commands` for the thread if it offers that.
   * A choice takes `text` or `no`. */
  reply: Reply;
};

type Results = {
  unread: TaskRun[];
  read: TaskRun[];
};

type ReturnedLines = {
  lines: string[];
};

type RunEvent = {
  run_id: string;
  /** The model answer that the event belongs to, from 1; 0 before the first. */
  turn: number;
  timestamp_ms: number;
} & (
  | {
      kind: "run.start";
      payload: {
        session_id: SessionId;
        preset_id: string;
      };
    }
  /** A person's message has entered the conversation. */
  | {
      kind: "user.message";
      payload: {
        text: string;
      };
    }
  /** All that came before is in the session's entries below `next_seq`. */
  | {
      kind: "turn.start";
      payload: {
        next_seq: number;
      };
    }
  | {
      kind: "content.delta";
      payload: {
        text: string;
      };
    }
  | {
      kind: "reasoning.delta";
      payload: {
        text: string;
      };
    }
  /** This turn's text so far is void. */
  | {
      kind: "content.reset";
      payload: Record<string, unknown>;
    }
  | {
      kind: "llm.retry";
      payload: {
        attempt: number;
        max_retries: number;
        delay_ms: number;
        reason: string;
      };
    }
  | {
      kind: "llm.response";
      payload: {
        text: string;
        cut_off: boolean;
      };
    }
  | {
      kind: "usage";
      payload: Spend;
    }
  | {
      kind: "approval.decision";
      payload: {
        call_id: string;
        tool: string;
        summary: string;
        allowed: boolean;
        by: Decider;
        reason: string;
        rules: string[];
        sandboxed: boolean;
      };
    }
  /** The model's call had these slips, and goes to the gate as it was meant. */
  | {
      kind: "tool.call.repaired";
      payload: {
        call_id: string;
        tool: string;
        slips: ("name" | "markup" | "json" | "arguments")[];
      };
    }
  /** Sent for every call, also one that will be refused, and always followed by its end. */
  | {
      kind: "tool.call.start";
      payload: {
        call_id: string;
        tool: string;
        summary: string;
        arguments: unknown;
        /** The sort of work that a tool does. Hosts choose an icon and a layout by it. */
        kind: "read" | "search" | "edit" | "execute" | "fetch" | "other" | "ask";
        path: string | null;
      };
    }
  | {
      kind: "tool.call.progress";
      payload: {
        call_id: string;
        text: string;
      };
    }
  | {
      kind: "tool.call.end";
      /** A tool fills in what it knows, and the Runner adds the kind, summary, path and duration. */
      payload: {
        call_id: string;
        tool: string;
        text: string;
        is_error: boolean;
        /** The sort of work that a tool does. Hosts choose an icon and a layout by it. */
        kind: "read" | "search" | "edit" | "execute" | "fetch" | "other" | "ask";
        /** What a person needs to recognise the call, such as its path or its command. */
        summary: string;
        duration_ms: number;
        /** The file or folder that the call read or wrote. */
        path?: string | null;
        /** The change to that file, as a unified diff without a header. */
        diff: string | null;
        /** How the command ended, if one ran. */
        exit?: Exit | null;
        /** Whether that command printed nothing. */
        printed_nothing?: boolean;
        /** Why the call did not run, if it was stopped before it started. */
        refusal?: Refusal | null;
        /** The plan that the call showed the user. */
        plan?: PlanStep[] | null;
        report?: ToolReport | null;
      };
    }
  | {
      kind: "check.start";
      payload: {
        command: string;
        /** Why kongming itself runs a command. */
        purpose: "user" | "check" | "copy";
      };
    }
  | {
      kind: "check.end";
      payload: {
        command: string;
        /** Why kongming itself runs a command. */
        purpose: "user" | "check" | "copy";
        passed: boolean;
        text: string;
        exit: Exit | null;
      };
    }
  /** It comes just before the end of a run that has changed files. */
  | {
      kind: "receipt";
      payload: Receipt;
    }
  | {
      kind: "compaction.start";
      payload: Record<string, unknown>;
    }
  /** The two are equal if it failed. */
  | {
      kind: "compaction.end";
      payload: {
        tokens_before: number;
        tokens_after: number;
      };
    }
  /** Old tool output was left out of the conversation, to put off a summary. */
  | {
      kind: "context.masked";
      payload: {
        tokens_before: number;
        tokens_after: number;
      };
    }
  | {
      kind: "plan.update";
      payload: {
        steps: PlanStep[];
      };
    }
  | {
      kind: "child.update";
      payload: ChildState;
    }
  | {
      kind: "warning";
      payload: {
        text: string;
      };
    }
  | {
      kind: "run.end";
      payload: Outcome;
    }
);

type RunStatus = "completed" | "failed" | "blocked" | "limit" | "cancelled" | "unproven";

type Scan = {
  items: WorkItem[];
  /** What could not be read. */
  skipped: string[];
  analysis: string | null;
};

/** Safe to use as a file name. */
type SessionId = string;

type SkillAuthor = "person" | "model";

type SkillChange =
  | {
      action: "promote";
      version?: number | null;
      /** A percentage of sessions, 10 by default. */
      share?: number | null;
    }
  | {
      action: "rollback";
    }
  | {
      action: "disable";
      version: number;
    }
  | {
      action: "enable";
      version: number;
    };

type SkillDetails = {
  name: string;
  description: string;
  source: "built-in" | "base" | "home" | "project";
  /** Null for a built-in skill. */
  history: SkillHistory | null;
  text: string;
  is_editable: boolean;
  gates: string[];
};

type SkillDiff = {
  from: number | null;
  to: number;
  diff: string;
  gates: Verdict[];
};

type SkillHistory = {
  name: string;
  serving: number;
  rollout: SkillRollout | null;
  /** The version that this workspace is bound to. */
  bound: number | null;
  /** The version that `SKILL.md` holds. */
  in_file: number;
  versions: SkillVersion[];
};

type SkillList = {
  skills: ListedSkill[];
  faults: string[];
};

type SkillRollout = {
  version: number;
  /** A percentage of sessions. */
  share: number;
};

type SkillVersion = {
  number: number;
  digest: string;
  /** The version that was serving when this one was made. */
  parent: number | null;
  author: SkillAuthor;
  created_ms: number;
  state: "written" | "rejected" | "staged" | "promoted" | "rolled_back";
  disabled: boolean;
  gates: Verdict[];
  notes: string[];
  uses: number;
  errors: number;
};

/** A thread as it is now. The feed goes on from `cursor`. */
type Snapshot = {
  id: SessionId;
  state: ThreadState;
  /** How many earlier events are left out of `events`. */
  earlier: number;
  events: ThreadEvent[];
  cursor: string;
};

/** What one model call used. */
type Spend = {
  preset_id: string;
  /** Why a model was called. */
  purpose: "chat" | "compaction" | "judge" | "review" | "children" | "images" | "embeddings" | "vision" | "search";
  input_tokens: number;
  cached_tokens: number;
  cache_write_tokens: number;
  output_tokens: number;
  reasoning_tokens: number;
  cost: number | null;
  currency: string | null;
  /** From the request to the first word of its answer. */
  latency_ms?: number | null;
  /** From the request to the end of its answer. */
  duration_ms?: number | null;
};

/** The sum of some model calls. */
type Tally = {
  calls: number;
  input_tokens: number;
  cached_tokens: number;
  cache_write_tokens: number;
  output_tokens: number;
  reasoning_tokens: number;
  /** In `currency`, which is the first that was spent. `None` without prices. */
  cost: number | null;
  currency: string | null;
  /** By currency. */
  costs: Record<string, number>;
  /** The output tokens for each second that was spent waiting for a model. `None` until that is a second in all. */
  tokens_per_second: number | null;
};

type Task = {
  next_runs: string[];
  task_id: string;
  name: string;
  lifecycle: "scheduled" | "paused" | "disabled" | "exhausted" | "deleted";
  trigger: TaskTrigger;
  policy: Record<string, unknown>;
  target: TaskTarget;
  next_run_at: string | null;
  last_run_at: string | null;
  preset_id: string | null;
  /** Null means the daemon's folder. */
  folder: string | null;
};

type TaskAction = "pause" | "resume" | "run_now" | "cancel" | "remove";

type TaskEdit = {
  when?: string | null;
  prompt?: string | null;
  name?: string | null;
  preset?: string | null;
  timezone?: string | null;
  approval?: "fail_closed" | "trust" | null;
};

type TaskList = {
  tasks: ListedTask[];
  warnings: string[];
};

type TaskRun = {
  run_id: string;
  task_id: string;
  name: string;
  status: "running" | "completed" | "silent" | "skipped" | "failed" | "inactivity_timeout" | "abandoned" | "cancelled";
  scheduled_for: string | null;
  started_at: string | null;
  finished_at: string | null;
  session_id: string | null;
  final_message_excerpt: string | null;
  error_message: string | null;
};

type TaskTarget = {
  input_text: string;
};

type TaskTrigger = {
  trigger_type: "once" | "seconds" | "interval" | "cron";
  expr: string;
  /** Null means the system's time zone. */
  timezone: string | null;
};

type TaskWithRuns = {
  task: Task;
  runs: TaskRun[];
};

type TextSaved = {
  warnings: string[];
  /** The changed settings that take effect only when the server is restarted. */
  after_restart: string[];
};

/** One of the events in the `jsonl` output of `kongming run`, or one that the server adds. */
type ThreadEvent = RunEvent | QuestionEvent | HostEvent;

type ThreadState = {
  busy: boolean;
  /** The lines that the agent has not seen yet. */
  waiting: string[];
  choices: Choices;
  /** Why the last line failed. */
  error: string | null;
  context_percent: number | null;
  cost: string | null;
};

/** A result that people and programs get in another form than the model does. */
type ToolReport = {
  markdown: string;
  /** Facts whose shape the tool documents. */
  data: unknown;
};

type Upload = {
  /** What to add to a message in order to mention the file. */
  mention: string;
  path: string;
};

/** `input_tokens` is the whole prompt, cached part included; `output_tokens` includes reasoning. */
type Usage = {
  input_tokens: number;
  cached_tokens: number;
  cache_write_tokens: number;
  output_tokens: number;
  reasoning_tokens: number;
};

/** The sum of some model calls. */
type UsageReport = {
  calls: number;
  input_tokens: number;
  cached_tokens: number;
  cache_write_tokens: number;
  output_tokens: number;
  reasoning_tokens: number;
  /** In `currency`, which is the first that was spent. `None` without prices. */
  cost: number | null;
  currency: string | null;
  /** By currency. */
  costs: Record<string, number>;
  /** The output tokens for each second that was spent waiting for a model. `None` until that is a second in all. */
  tokens_per_second: number | null;
  /** The same usage, grouped by day, model, purpose and session. */
  by: {
    day?: Record<string, Tally>;
    model?: Record<string, Tally>;
    purpose?: Record<string, Tally>;
    session?: Record<string, Tally>;
  };
};

type Verdict = {
  gate: string;
  passed: boolean;
  detail: string;
};

/** A change that makes a passing check mean less. */
type Weakening = {
  kind: "test_deleted" | "test_skipped" | "assertion_removed" | "check_changed";
  path: string;
  /** The tests that it concerns, where their names are known. */
  tests: string[];
};

type WorkItem = {
  id: string;
  title: string;
  status: WorkItemStatus;
  /** One of `high`, `medium` and `low`. */
  priority: string;
  threadIds: string[];
  projectPaths: string[];
  nextActions: string[];
  finding: Finding;
};

type WorkItemStatus = "blocked" | "active" | "dismissed" | "closed";

type WorkflowList = {
  modes: WorkflowMode[];
  runs: WorkflowRun[];
};

type WorkflowMode = {
  name: string;
  description: string;
};

type WorkflowReport = {
  workflow_id: string;
  mode: string;
  status: "running" | "completed" | "partial" | "failed" | "cancelled" | "interrupted";
  dir: string;
  created_ms: number;
  workspace: string;
  /** An object whose shape depends on the mode, or null if the run has no result yet. */
  result: unknown;
  report: string;
  /** What the run was asked to do, in the form that its mode takes. */
  task: unknown;
  steps: WorkflowStep[];
};

type WorkflowRun = {
  workflow_id: string;
  mode: string;
  status: "running" | "completed" | "partial" | "failed" | "cancelled" | "interrupted";
  dir: string;
  created_ms: number;
  workspace: string;
};

type WorkflowStep = {
  name: string;
  /** `running`, `interrupted`, `completed`, `failed` or `cancelled`. */
  status: string;
};
