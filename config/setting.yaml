# The built-in settings. Your own file, ~/.kongming/setting.yaml, holds only what it changes.
# Paths are relative to the kongming home.

model:
  preset_id: local-gemma-4-e4b-it  # one of `kongming models`; PRESET:MODEL picks another model there; or auto
  reasoning_effort:  # none, low, medium, high or max; empty means the preset's
  fallbacks: []  # presets that take over, in order, when the model stays down or is out of credit
  auto_policy: price  # how the preset auto chooses: the lowest price, or the lowest latency
  vision_preset_id:  # describes pictures for a model that cannot see; empty means one at the same address, if there is one
  currency: USD  # CNY counts in yuan for the models that have a price list in yuan

runner:
  max_turns: 90  # model answers in one run
  max_checks: 10  # times that --until may fail in one run
  max_cost:  # of one run, in the currency of the model's prices
  when: now  # cheap waits for the provider's cheap hours before each request

retry:
  budget_seconds: 120  # for which a request that keeps failing is tried again
  max_retries:  # a limit on their number; set without budget_seconds, it alone decides
  retry_backoff: 1.0  # seconds before the first retry; doubles each time, up to 30
  wait_for_quota: 0  # seconds that a run may wait for a plan's quota to come back

# The three sizes in tokens shrink with a small window.
compactor:
  enabled: true  # false never summarises unasked
  mask_old_output: true  # leave out old tool output before anything is summarised
  preset_id:  # the model that writes summaries; empty means the session's
  reserve_tokens: 13000  # summarise this far before the end of the window
  keep_tokens: 10000  # of the latest turns, which stay whole
  keep_messages: 5
  max_result_tokens: 8192  # a larger result is stored aside, and the model gets a preview

stream:
  enabled: true
  read_timeout: 120  # seconds of silence; unless you set it, 1800 for a local or unstreamed model

approval:
  mode: interactive  # interactive, accept_edits, llm, auto_allow, auto_deny or plan
  judge_preset_id:  # the model of the llm mode; empty means the session's
  ask_for_reads: false  # true asks before reads in the workspace too

# Rules such as run_shell(git status:*). These two lists add up across files and flags.
safety:
  allow: []
  ask: []  # you are asked about these in every mode
  deny: []

sandbox:
  mode: auto  # auto: commands that no person approved; always; off
  network: true  # true: each host passes the gate; listed: even auto_allow keeps to the rules; false: none, not even this machine
  writable: []  # more folders that may be written unattended; relative ones start at the workspace

undo:
  enabled: true

# The project's tests, which run when the model stops after it has changed code.
check:
  enabled: true
  command:  # it runs at the top of the workspace; empty means the one that the project's files show
  timeout_seconds: 300

session:
  backend: file  # file, sqlite or memory; with cluster.nats_url the first two become nats
  file_store_path: sessions
  store_path: sessions.db

tool:
  enabled: all  # or a list of tool names
  profile: auto  # full, lean, or auto: lean for a window under 32,000 tokens
  file:
    enabled: true
    read_max_bytes: 50000  # of one result; less for a small window
  shell:
    enabled: true
    timeout_seconds: 120  # then a command moves to the background
    max_stream_bytes: 1000000  # of output kept, half head and half tail
  web_fetch:
    allow_private: false  # true lets it reach this machine and the private network
    timeout_seconds: 30
  computer:
    enabled: false  # true lets the agent see the screen, and use the mouse and keyboard
    display:  # an X display such as ":1"; empty means $DISPLAY

documents:
  timeout_seconds: 60  # these three limit the process that reads one file
  max_memory_mib: 1024
  max_unpacked_mib: 256
  converter:  # a command for the files that kongming cannot read, such as scans; see docs/reference/documents.md
  converter_timeout_seconds: 600
  embedding_preset_id:  # such as openai:text-embedding-3-small; empty means full-text search alone
  embedding_max_tokens: 512  # of one input to that model

slides:
  theme:  # see docs/reference/slides.md
  template:  # a .pptx or .potx of your own, in place of a theme

image:
  preset_id:  # of an OpenAI-style images endpoint, such as openai:gpt-image-2.6-flare
  size:  # such as 1024x1024; empty means the model's own

# The tool is offered once one of these is there, or TAVILY_API_KEY is set.
web_search:
  enabled: true
  search_tool_name:  # an MCP tool; those of MiniMax and GLM are found without it
  searxng_url:
  tavily_url: https://api.tavily.com/search
  max_results: 5

mcp:
  servers: []  # see docs/reference/mcp.md; the list adds up across files
  max_tool_tokens: 8000  # of tool descriptions in every request; the rest are found on demand

subagent:
  max_depth: 2  # 1: children have no children; 0: there are none
  max_concurrent: 8  # at each depth; the rest wait
  max_turns: 50
  foreground_seconds: 120  # then a child moves to the background
  denied_tools: []  # for every child
  background_denied_tools: []  # and for those in the background

guest:
  name:  # as --backend: claude or codex does the work of the session; empty means kongming itself
  model:  # in that program's own names
  claude_command: claude
  codex_command: codex

scheduler:
  enabled: true
  max_inflight: 8  # runs at once, in one daemon
  default_timezone:  # such as Asia/Shanghai; empty means the system's
  default_max_turns: 90
  daily_max_cost: 10  # of all unattended work, in the currency of the model's prices
  daily_max_tokens: 50000000  # the same for models without prices; 0 is no limit
  approval_wait_seconds: 600  # for an answer from the web or a chat app, if one is running; 0 refuses at once
  retry_after_seconds: [60, 300, 1800]  # the waits before a run is tried again, if the provider was down
  deliver_command:  # gets each result on stdin
  deliver_webhook:  # gets each result as JSON

sitian:
  sources: []  # see docs/reference/sitian.md; with none, this repository and kongming's sessions
  default_scan_interval_sec: 300
  output_subdir:
  greet: true  # a chat opens with up to three lines of it
  scanner:
    recent_session_window_days: 7
    session_message_max_chars: 500
  analyzer:
    enabled: false  # true has a model add its analysis
    preset_id:
    max_context_chars: 50000

evolution:
  memory:
    enabled: true
    root_path: memory
    inject_prompt: true  # a new session starts with a snapshot of it
  learning:
    enabled: true
    root_path: evolution
    preset_id:  # the reviewer's model; empty means the session's
    auto_trigger_enabled: true  # false reviews only when asked
    every_n_runs: 5  # of your messages in a chat
    auto_apply: true  # your own words about yourself go to memory, with a notice
    max_history_messages: 40
    max_nutrients: 5  # lessons from one review
    nutrient_confidence_threshold: 0.75
    review_timeout_seconds: 300

web:
  host: 127.0.0.1  # 0.0.0.0 lets a phone on your network in
  port: 60000
  server_origin:  # the address of a proxy in front, such as https://agent.example.org
  app_port: 0  # where the apps of dev servers are shown; 0 takes a free one
  app_origin:  # the address of a proxy in front of app_port, such as https://apps.example.org
  max_upload_mib: 100
  requests_per_minute: 3000  # of one login

team:
  sign_up: false  # true lets whoever reaches the server make an account
  presets: []  # that members may use, besides model.preset_id
  daily_max_cost: 5  # of one member, in the currency of the model's prices
  daily_max_tokens: 20000000  # of one member; 0 is no limit
  own_keys: []  # the providers that members may use with a key of their own, such as deepseek
  max_disk_mib: 10240  # of one member's files; 0 is no limit
  max_processes: 1024  # of one member, threads included; 0 is no limit
  network: false  # true lets members reach every public host
  hosts: []  # that members may reach in any case, also private ones, such as git.example.org or *.example.org
  readable: []  # more folders that members may read, such as a toolchain under /opt

cluster:
  nats_url:  # such as nats://10.0.0.5:4222; empty means that runs stay in this process
  name: kongming  # starts the names of its streams and subjects
  lease_seconds: 20  # of a worker's silence before another takes over; the first host to connect sets it
  replicas: 1  # of each stream, in a cluster of NATS servers
  worker_slots: 8  # runs at once in one worker, at each depth

# Their secrets go in .env; see docs/how-to/connect-a-chat-app.md.
channels:
  telegram:
    enabled: false
    api_url: https://api.telegram.org
  feishu:
    enabled: false
    api_url: https://open.feishu.cn  # for Lark, https://open.larksuite.com
  wecom:
    enabled: false
    api_url: https://qyapi.weixin.qq.com

hook:
  entries: []  # see docs/reference/hooks.md; the list adds up across files

text:
  region: cn  # whose legacy encodings win when a short file is ambiguous: cn, tw, jp, kr, de…

trace:
  enabled: true
  output_path: trace.jsonl
  raw_llm: false  # true saves every request and response under debug/

cli:
  show_reasoning: false
  language: auto  # en, zh, or auto: by the locale
  keys: emacs  # or vi
  bell: true  # when a turn of over 10 seconds ends, or the agent needs an answer
