# Every phrase of the chat interface: English, then Chinese. Each {} takes a value, in order.

hint.idle: ["? for keys, / for commands", "? 查看按键，/ 查看命令"]
hint.busy: ["Esc interrupts; type to steer", "Esc 中断；直接输入可引导"]
hint.typing: ["Enter steers now · Tab queues for later", "Enter 立即引导 · Tab 排队稍后发送"]
hint.quit: ["Press Ctrl-C again to quit", "再按一次 Ctrl-C 退出"]
hint.back: ["Press Esc again to go back to an earlier message", "再按一次 Esc 回到之前的消息"]
hint.unfold: ["Tab unfolds the paste", "Tab 展开粘贴的内容"]
hint.shell: ["Runs in your shell; the model will see the output", "在 shell 中运行，模型会看到输出"]
hint.note: ["Enter sends this to the model · Esc goes back", "Enter 发送给模型 · Esc 返回"]
hint.picker: ["Type to search · ↑↓ move · Enter chooses · Esc closes", "输入以搜索 · ↑↓ 移动 · Enter 选择 · Esc 关闭"]
hint.pager: ["↑↓ PgUp PgDn g G scroll · / searches · q closes", "↑↓ PgUp PgDn g G 滚动 · / 搜索 · q 关闭"]
pager.matches: ["{}: {} of {} · n N next, previous", "{}：第 {} 处，共 {} 处 · n N 下一处、上一处"]
pager.no_match: ["{}: not found", "{}：未找到"]
hint.background: [Ctrl-B moves it to the background, Ctrl-B 转到后台]
clipboard.no_picture: ["The clipboard holds no picture that can be read. On Linux this takes wl-paste or xclip; over ssh, copy the file and name it with @.", "剪贴板里没有可读取的图片。Linux 需要 wl-paste 或 xclip；通过 ssh 连接时，请先复制文件，再用 @ 引用。"]

keys:
  - |-
    Enter      send; during a run, steer it
    Tab        complete; during a run, queue a follow-up
    Alt-Up     take back what is waiting
    Ctrl-J     new line (also Alt-Enter, or \ then Enter)
    Esc        interrupt; twice, go back to an earlier message
    @ ! /      attach a file, run a command, slash commands
    ↑ Ctrl-R   history, and search it
    Ctrl-G     edit the draft in $EDITOR
    Shift-Tab  approval mode: ask, accept edits, plan
    Ctrl-V     paste a picture
    Ctrl-B     move a running command to the background
    Ctrl-O     the full transcript
    Ctrl-C     clear, interrupt, then quit
    Ctrl-D     quit (Ctrl-Z suspends)
  - |-
    Enter      发送；运行中则引导当前任务
    Tab        补全；运行中则排队稍后发送
    Alt-Up     取回等待中的消息
    Ctrl-J     换行（也可用 Alt-Enter，或 \ 加 Enter）
    Esc        中断；连按两次回到之前的消息
    @ ! /      附加文件、运行命令、斜杠命令
    ↑ Ctrl-R   历史记录及其搜索
    Ctrl-G     用 $EDITOR 编辑草稿
    Shift-Tab  审批模式：询问、接受编辑、只读
    Ctrl-V     粘贴图片
    Ctrl-B     把运行中的命令转到后台
    Ctrl-O     完整记录
    Ctrl-C     清空、中断，然后退出
    Ctrl-D     退出（Ctrl-Z 挂起）

working: [Working, 处理中]
thinking: [Thinking, 思考中]
compacting: [Summarising, 正在总结]
masked: ["Left out old tool output: {} tokens are now {}.", "已略去较早的工具输出：{} tokens 变为 {}。"]
compacted: ["Summarised older turns: {} tokens are now {}.", "已总结较早的对话：{} tokens 变为 {}。"]
thought: ["Thought: {}", "思考：{}"]
retry: ["Retry {}/{} in {} s: {}", "第 {}/{} 次重试，{} 秒后：{}"]
steering: ["steer: {}", "引导：{}"]
queued: ["next: {}", "排队：{}"]
paste: ["[pasted {} lines, {} characters]", "[粘贴了 {} 行，{} 字]"]
more_lines: ["… {} more lines (Ctrl-O)", "… 还有 {} 行（Ctrl-O）"]
earlier: ["… Ctrl-O shows earlier messages", "… 按 Ctrl-O 查看更早的消息"]
interrupted: [Interrupted., 已中断。]
discarded: ["The text above was withdrawn.", "上面的内容已作废。"]
took: ["Took {}, done at {}", "用时 {}，完成于 {}"]
resume: ["To resume: {}", "继续这个会话：{}"]
copied: ["Copied the last answer.", "已复制上一条回答。"]
in_history: ["Not sent; Up brings it back: {}", "未发送，按 ↑ 可找回：{}"]
no_match: [Nothing matches., 没有匹配项。]
history: [History, 历史记录]
editor_failed: ["The editor failed, so the draft is unchanged: {}", "编辑器出错，草稿未改动：{}"]
plan: [Plan, 计划]

ask.allow: ["Allow? [y/N]", "允许吗？[y/N]"]
ask.keys: ["y once · Enter no · Tab no, with a note · Esc stop", "y 允许一次 · Enter 拒绝 · Tab 拒绝并说明 · Esc 中断"]
ask.held: ["{} answers in a moment, unless you type on", "{} 即将生效，继续输入则不算回答"]
ask.note: ["Enter refuses, with this note · Esc goes back", "Enter 拒绝并发送说明 · Esc 返回"]
ask.saved.session: ["Allowed in this session: {}. To undo: /permissions remove {}", "本会话总是允许：{}。撤销：/permissions remove {}"]
ask.saved.project: ["Allowed in this project: {}. To undo: /permissions remove {}", "本项目总是允许：{}。撤销：/permissions remove {}"]
ask.always.unconfined: ["a for this session, p for this project, outside the sandbox: {}", "a 本会话总是允许，p 本项目总是允许（在沙箱外）：{}"]
ask.always: ["a for this session, p for this project: {}", "a 本会话总是允许，p 本项目总是允许：{}"]
ask.all_commands: ["s for all ordinary commands, sandboxed, in this session", "s 本会话的普通命令都在沙箱中直接运行"]
ask.paused: ["pause your typing to answer", "停止输入后即可回答"]
ask.choose: ["↑↓ or a number · Enter chooses · Tab your own words · Esc skips", "↑↓ 或数字 · Enter 选择 · Tab 自己输入 · Esc 跳过"]
refused: [refused, 已拒绝]

# The English is the gate's own, word for word.
reason.command: [it runs a command, 它要运行命令]
reason.write: [it changes a file, 它要改动文件]
reason.read: [it reads outside the workspace, 它要读取工作区以外的内容]
reason.web: [it reaches the web, 它要访问网络]
reason.host: [a command connects to it, 有命令要连接这个主机]
reason.mcp: [it uses an MCP server's tool, 它要使用 MCP 服务器的工具]
reason.schedule: [it sets up work that runs unattended, 它要安排无人值守的任务]
reason.delete: [it deletes recursively, 它要递归删除]
reason.write_outside: ["it writes where only a person may allow it: outside the workspace, or in a home folder", 它要写入工作区以外或主目录，只能由你批准]
reason.unconfined: [it asks to run outside the sandbox, 它要求在沙箱之外运行]

footer.context: ["context {}%", "上下文 {}%"]
footer.tokens: ["{} in {} out", "输入 {} 输出 {}"]
footer.cache: ["cache {}%", "缓存 {}%"]
footer.speed: ["{} tokens/s", "{} tokens/秒"]
footer.goal: ["goal: {}", "目标：{}"]

slash.help: [list the commands, 列出命令]
slash.new: [start a new session, 开始新会话]
slash.sessions: [pick a session to resume, 选择要继续的会话]
slash.resume: [resume a session, 继续某个会话]
slash.clear: [clear the screen and start a new session, 清屏并开始新会话]
slash.back: [go back to an earlier message, 回到之前的消息]
slash.rewind: [go back to an earlier message with its files, 回到之前的消息并还原文件]
slash.fork: [go on in a copy of this session, 复制当前会话并在副本中继续]
slash.rename: [give this session a title, 给当前会话起名]
slash.export: ["save this session as .md, .html or .json", 将会话保存为 .md、.html 或 .json]
slash.compact: [summarise the older turns now, 立即总结较早的对话]
slash.context: [show what fills the window, 查看上下文的构成]
slash.usage: [show tokens and cost, 查看用量和费用]
slash.diff: ["show what the last turn changed, or the whole session", 查看上一轮或整个会话的改动]
slash.undo: [restore the files of the last turn, 还原上一轮改动的文件]
slash.redo: [take back the last undo, 撤回上一次还原]
slash.permissions: ["list rules, or allow, deny or remove one", 列出规则，或 allow、deny、remove 一条]
slash.model: [switch the model, 切换模型]
slash.effort: [set the reasoning effort, 设置思考强度]
slash.approval: [set the approval mode, 设置审批模式]
slash.btw: [ask a side question that stays out of the history, 问个题外话，不记入历史]
slash.goal: [keep working until a command passes, 持续工作，直到命令通过]
slash.init: [draft an AGENTS.md for this project, 为本项目起草 AGENTS.md]
slash.skills: [list the skills; /NAME or $NAME invokes one, 列出技能；用 /名称 或 $名称 调用]
slash.mcp: ["show the MCP servers, and reconnect those that are down", 查看 MCP 服务器，并重连已断开的]
slash.agents: ["list sub-agents, open one or cancel it", 列出子代理，查看或取消其中一个]
slash.workflow: ["run a workflow; also list, describe, show, resume, cancel", 运行工作流；也可 list、describe、show、resume、cancel]
slash.memory: ["show or search the memory; also add, user, remove", 查看或搜索记忆；也可 add、user、remove]
slash.evolve: ["decide on open lessons, or review this session for some", 处理待定的经验，或复盘本次会话]
slash.status: [show the session's state and cost, 查看会话状态和费用]
slash.copy: [copy the last answer, 复制上一条回答]
slash.quit: [leave, 退出]

agents.none: [No sub-agent has run yet., 还没有运行过子代理。]
agents.hint: [/agents N opens one · /agents cancel N ends it, /agents N 查看 · /agents cancel N 取消]
agents.cancelled: ["Cancelled #{} {}.", "已取消 #{} {}。"]
agents.step: ["step {}", "第 {} 步"]
stage.waiting: [waiting, 等待中]
stage.running: [running, 运行中]
stage.done: [done, 已完成]
stage.failed: [failed, 失败]
stage.cancelled: [cancelled, 已取消]
agents.more: ["… and {} more", "… 另有 {} 个"]
not_with_guest: ["/{} does not apply while {} does the work.", "/{} 不适用：当前由 {} 执行任务。"]
memory.added: ["Saved in {}.", "已保存到 {}。"]
memory.known: ["That is in {} already.", "{} 中已有这条记忆。"]
memory.replaced: ["It replaces: {}", "它取代了：{}"]
memory.similar: ["A similar entry stays; remove it if it is no longer true: {}", "保留了一条相似的记忆，如已过时请删除：{}"]
memory.empty: [Nothing is remembered yet., 还没有任何记忆。]
memory.removed: ["Removed: {}", "已删除：{}"]
memory.none: [Nothing is remembered about that., 没有相关记忆。]
evolve.title: [Lessons to decide on, 待处理的经验]
evolve.memory: [keep it in memory, 存入记忆]
evolve.skill: [make a draft skill of it, 生成技能草稿]
evolve.ignore: [ignore it, 忽略]
evolve.ignored: ["Ignored {}.", "已忽略 {}。"]
evolve.reverted: ["{} is open again.", "{} 已撤回，重新待定。"]
evolve.none: [No lesson is waiting., 没有待处理的经验。]
evolve.nothing: [The review found nothing to keep., 复盘没有发现值得保留的内容。]
evolve.failed: ["The background review of this chat for lessons failed ({}). Your work is not affected; /evolve review tries again.", "后台复盘（从本次对话中总结经验）失败：{}。这不影响你的工作；可用 /evolve review 重试。"]
evolve.started: [The review is running in the background., 正在后台复盘。]
evolve.off: ["Reviews need evolution.learning.enabled, a stored session and one of kongming's own models.", 复盘需要开启 evolution.learning.enabled，使用可保存的会话，且不能由外部代理执行。]
evolve.found: ["The review proposes {} lesson(s). /evolve shows them.", "复盘提出了 {} 条经验，可用 /evolve 查看。"]
evolve.applied: ["Remembered: {} (to undo: /evolve revert {})", "已记住：{}（撤回：/evolve revert {}）"]
mcp.starting: [starting, 正在启动]
mcp.ready: ["{} tools", "{} 个工具"]
mcp.down: ["down: {}", "不可用：{}"]
mcp.none: ["No MCP server is set up. `kongming mcp add` adds one.", "尚未配置 MCP 服务器。可用 `kongming mcp add` 添加。"]
unknown_command: ["There is no command /{}. /help lists them; to send this as a message, start it with a space.", "没有 /{} 这个命令。/help 可列出全部命令；如要作为消息发送，请在开头加一个空格。"]
nearest_command: ["There is no command /{}. Did you mean /{}?", "没有 /{} 这个命令。是 /{} 吗？"]
instead.config: ["There is no command /config. /model, /effort and /approval change this chat; `kongming config` shows and changes the settings.", "没有 /config 这个命令。/model、/effort、/approval 可调整本次对话；`kongming config` 可查看和修改设置。"]
instead.cost: ["There is no command /cost. /usage shows tokens and cost.", "没有 /cost 这个命令。/usage 可查看用量和费用。"]
instead.plan: ["There is no command /plan. With /approval plan, or Shift-Tab, the agent only reads and plans.", "没有 /plan 这个命令。用 /approval plan 或 Shift-Tab 可让代理只读取和规划。"]
mention.missing: ["{} names no file, so it goes as plain text.", "{} 不是已有的文件，按普通文字发送。"]
needs_argument: ["Write it as: {}", "用法：{}"]
not_from_pipe: ["/{} can change files or permissions, so it is not taken from piped input.", "/{} 可能改动文件或权限，因此不接受来自管道的输入。"]
session.new: ["New session {}", "新会话 {}"]
session.resumed: ["Resumed session {}", "已继续会话 {}"]
session.unknown: ["There is no session \"{}\". /sessions lists them.", "没有会话“{}”。/sessions 可列出全部会话。"]
session.none: [There is no other session yet., 还没有其他会话。]
session.empty: [Nothing has been said in this session yet., 这个会话还没有内容。]
session.forked: ["Now in the fork {}. /resume {} goes back.", "已进入副本 {}。/resume {} 可回到原会话。"]
session.renamed: ["Title: {}", "标题：{}"]
session.exported: ["Saved {}", "已保存 {}"]
fill.total: ["{} of {} tokens ({}%)", "{} / {} tokens（{}%）"]
fill.prompt: [Instructions, 指令]
fill.tools: [Tools, 工具]
fill.summary: [Summary, 总结]
fill.user: [Your messages, 你的消息]
fill.assistant: [Answers, 回答]
fill.results: [Tool results, 工具结果]
fill.compacts: ["Older turns are summarised at {} tokens, or by /compact.", "达到 {} tokens 时会总结较早的对话，也可用 /compact。"]
fill.files: ["Instructions come from these files, in tokens:", "指令来自以下文件（tokens）："]
foreign.offer: ["you have MCP servers, hooks or allow rules for other agents in {}. To choose which apply here, run `kongming trust --user`", "你在 {} 中为其他智能体配置了 MCP 服务器、钩子或允许规则。运行 `kongming trust --user` 可选择在这里启用哪些"]
fill.off: ["compactor.enabled is false, so only /compact summarises.", "compactor.enabled 为 false，只有 /compact 会总结。"]
usage.columns: ["|CALLS|IN|CACHED|OUT|COST|TOKENS/S", "|次数|输入|缓存|输出|费用|tokens/秒"]
usage.total: [Total, 合计]
usage.day: [By day, 按日期]
usage.model: [By model, 按模型]
usage.purpose: [By purpose, 按用途]
usage.session: [By session, 按会话]
usage.this: [This session, 本会话]
usage.week: [The last 7 days, 最近 7 天]
back.none: [There is no such earlier message., 没有这条消息。]
back.done: ["Went back to before this message. Files stay as they are; /rewind takes them back too.", "已回到这条消息之前。文件保持不变；/rewind 可连同文件一起还原。"]
rewind.done: ["Went back to before this message.", "已回到这条消息之前。"]
diff.none: [No turn has changed a file here., 这里还没有改动过文件。]
undo.none: [No file had to change., 没有需要还原的文件。]
undo.done: ["Undid the turn of {}.", "已撤销 {} 的那一轮。"]
undo.redone: ["Redid the turn of {}.", "已重做 {} 的那一轮。"]
undo.rewound: ["Undid the turns since {}.", "已撤销 {} 以来的各轮。"]
undo.restored: ["Restored {}: {}", "已还原 {} 个文件：{}"]
undo.removed: ["Removed {}: {}", "已删除 {} 个文件：{}"]
undo.not_saved: ["No checkpoint holds {}, being secret, too large, built or moved in: {}", "以下 {} 个文件属于机密、过大、构建产物或从别处移入，未保存，无法还原：{}"]
undo.not_watched: ["Too large to watch, so any change stays, in {}: {}", "以下 {} 个文件夹过大，未被跟踪，其中的改动不会还原：{}"]
undo.failed: ["Could not restore {}: {}", "有 {} 个文件无法还原：{}"]
undo.head_moved: ["HEAD has moved since that turn began, from {} to {}", "那一轮开始后，HEAD 已从 {} 移到 {}"]
undo.keep: [Leave the files as they are, 保持文件不变]
undo.anyway: ["Restore the files, and leave the commits", 还原文件，保留提交]
permissions.none: ["No rules. Add one with /permissions allow run_shell(cargo test:*)", "还没有规则。可用 /permissions allow run_shell(cargo test:*) 添加。"]
copy.none: [There is no answer to copy yet., 还没有可复制的回答。]
goal.set: ["Goal set. Your next message is not done until this passes: {}", "已设定目标。下一条消息会一直处理到此命令通过：{}"]
goal.cleared: ["No goal is set. /goal COMMAND sets one.", "当前没有目标。用 /goal 命令 来设定。"]
current: ["{} (current)", "{}（当前）"]
now.model: ["Model: {}", "模型：{}"]
now.effort: ["Reasoning effort: {}", "思考强度：{}"]
now.approval: ["Approval mode: {}", "审批模式：{}"]
needs_key: ["needs {}", "需要 {}"]
mode.interactive: [ask before anything but a read, 除读取外都先询问]
mode.accept_edits: ["accept edits in the workspace, ask for the rest", 接受工作区内的编辑，其余先询问]
mode.llm: ["a model judges, and asks when unsure", 由模型判断，拿不准时再询问]
mode.plan: [only read, 只读]
mode.auto_allow: ["do not ask, and run commands in the sandbox", 不询问，命令在沙箱中运行]
mode.auto_deny: [refuse every tool call, 拒绝所有工具调用]
status.no_effort: [left to the model, 由模型决定]
status.no_prices: ["unknown: the preset has no prices", 未知：该模型没有价格信息]
status:
  - |-
    Session   {}
    Model     {} ({}), effort {}
    Approval  {}
    Folder    {}
    Context   {} of {} tokens
    Tokens    {} in ({}% cached), {} out
    Cost      {}
  - |-
    会话    {}
    模型    {}（{}），思考强度 {}
    审批    {}
    目录    {}
    上下文  {} / {} tokens
    用量    输入 {}（缓存 {}%），输出 {}
    费用    {}
serve.open: ["Open this link. It logs you in, so keep it to yourself. Ctrl-C stops the server.\n{}", "打开下面的链接即可登录，请勿外传。按 Ctrl-C 停止服务。\n{}"]
serve.team: ["The team logs in here. Ctrl-C stops the server.\n{}", "团队成员在这里登录。按 Ctrl-C 停止服务。\n{}"]
serve.plain: ["other machines can connect, and HTTP is not encrypted. Outside a network that you trust, put an HTTPS proxy in front", "其他机器可以连接，而 HTTP 没有加密。在不可信的网络上，请在前面加一层 HTTPS 代理"]
job.stopped: ["Stopped the background job `{}`.", "已停止后台任务 `{}`。"]

plan.question: [What is to become of this plan? You can also type what to change., 如何处理这个计划？也可以直接输入修改意见。]
plan.accept_edits: ["Carry it out, and accept its edits", 执行，并接受其中的编辑]
plan.interactive: ["Carry it out, and ask me before each change", 执行，每次改动前先问我]
plan.auto_allow: ["Carry it out without asking, with commands in the sandbox", 执行，不再询问，命令在沙箱中运行]
plan.edit: [Let me edit it, 我来编辑]
plan.go_on: [Go on planning, 继续规划]
plan.editing: [Edit the plan and send it as your next message., 编辑这份计划，作为下一条消息发送。]
plan.carry_out: [Carry out the plan., 请执行这个计划。]
plan.carry_out_edited: ["Carry out this plan, which I have edited:\n\n{}", "请执行下面这份我修改过的计划：\n\n{}"]
