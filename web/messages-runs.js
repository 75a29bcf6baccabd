// What a run says: failures, limits, warnings and the reasons for approvals.

export const RUN_MESSAGES = {
  // Providers
  "{} answered with {}: {}": "{} 返回了 {}：{}",
  "an error": "错误",
  "no message": "没有说明",
  "moved to {}": "已迁移到 {}",
  "The plan's quota is used up": "套餐的额度已用完",
  "The account has no credit or quota left: top it up, or choose another preset":
    "账户的余额或额度已用完：请充值，或换一个预设",
  "Check the key in {}, or run `kongming init`": "请检查 {} 中的密钥，或运行 `kongming init`",
  "The preset has no key: give it an api_key_env in model-providers.yaml":
    "这个预设没有密钥：请在 model-providers.yaml 中为它设置 api_key_env",
  "Check the base URL ({}) and the model's name ({})": "请检查接口地址（{}）和模型名称（{}）",
  "Set quirks.alternate_roles to true for this preset": "请把这个预设的 quirks.alternate_roles 设为 true",
  'no model is reachable at {} (preset "{}")': "无法连接位于 {} 的模型（预设“{}”）",
  "Start its server (`kongming local` starts one), or run `kongming init` to choose another model":
    "请启动它的服务（可用 `kongming local`），或运行 `kongming init` 选择其他模型",
  "Check the network and HTTPS_PROXY, or run `kongming init` to choose another model":
    "请检查网络和 HTTPS_PROXY，或运行 `kongming init` 选择其他模型",
  "lost the connection to {}": "与 {} 的连接已断开",
  "cannot set up HTTP": "无法初始化 HTTP",
  "Check the system's certificates and proxy variables": "请检查系统证书和代理环境变量",
  "cannot trust {}": "无法信任 {}",
  "check this machine's clock, or have the server's certificate renewed": "请检查本机时钟，或更新服务器的证书",
  "use the host name that the certificate is for": "请使用证书对应的主机名",
  "if a company's proxy or your own authority signed it, set SSL_CERT_FILE to that authority's PEM file":
    "如果证书由公司代理或你自己的机构签发，请把 SSL_CERT_FILE 设为该机构的 PEM 文件",
  "the model's answer ended before it was complete": "模型的回答没有完成就中断了",
  "the conversation no longer fits the model's window": "对话已超出模型的上下文窗口",
  "the model sent nothing for {} s (stream.read_timeout)": "模型 {} 秒没有发来任何内容（stream.read_timeout）",
  "the connection broke in the middle of an answer": "连接在回答途中断开",
  "the model's answer passed the limit of {} MiB": "模型的回答超过了 {} MiB 的上限",
  "the server sent a web page, not a model's answer": "服务器返回的是网页，而不是模型的回答",
  "Check the preset's base URL; most end in /v1": "请检查预设的接口地址，它通常以 /v1 结尾",
  "the server sent broken JSON": "服务器返回的 JSON 无效",
  "the server sent an event that is not JSON ({})": "服务器发来的事件不是 JSON（{}）",
  "the server sent a broken stream": "服务器返回的数据流无效",
  "the server's answer at /{} is not JSON": "服务器在 /{} 返回的内容不是 JSON",
  "the server at {} has no chat model": "位于 {} 的服务器没有对话模型",
  "Load one there first": "请先在那里加载一个",
  "the server answered HTTP {}": "服务器返回了 HTTP {}",
  "it is not an http:// or https:// address": "这不是 http:// 或 https:// 地址",
  "{} cannot be reached ({})": "无法连接 {}（{}）",
  "the provider's content filter stopped the answer": "服务商的内容过滤中止了回答",
  "switching to the fallback {}": "正在切换到备用模型 {}",
  "auto chose {}, for the lowest {}": "auto 选择了 {}，因为它的 {} 最低",
  "no preset with a key can hold {} token{}, so auto takes the cheapest":
    "已有密钥的预设都无法满足这次请求（{0} token），因此 auto 选择了最便宜的",

  // Retries and limits
  "Send another message": "再发一条消息",
  "Resume the session": "恢复会话",
  "Gave up after {} retries; {} to try again, or raise retry.{}":
    "重试 {0} 次后已放弃；可以再发一条消息重试，或调大 retry.{2}",
  "The provider asks to wait {} h {} min, until {}": "服务商要求等待 {} 小时 {} 分钟，直到 {}",
  "{} later, or raise retry.wait_for_quota to have it wait": "请稍后{}，或调大 retry.wait_for_quota 让它自动等待",
  "Waiting for the quota; the next try is at {}": "正在等待额度恢复，下次尝试的时间是 {}",
  "waiting until {}, when the cheap hours of {} begin": "正在等待 {1} 的优惠时段，它从 {0} 开始",
  "stopped at the cost limit of {}, having spent {}": "已达到 {} 的费用上限并停止，共花费 {}",
  "stopped at the limit of {} turns": "已达到 {} 轮的上限并停止",
  "{} to go on, or raise --max-cost": "{}即可继续，也可以调大 --max-cost",
  "{} to go on, or raise --max-turns": "{}即可继续，也可以调大 --max-turns",
  "{} to go on, or raise runner.max_checks": "{}即可继续，也可以调大 runner.max_checks",
  "`{}` still fails after {} tries": "`{}` 尝试 {} 次后仍未通过",

  // Answers that cannot be used
  "the model keeps answering nothing": "模型一直返回空回答",
  "Try again, or choose another preset": "请重试，或换一个预设",
  "the model keeps writing tool calls as text that cannot be read": "模型一直把工具调用写成无法解析的文字",
  "Check its server's chat template and tool parser, or choose another preset":
    "请检查其服务的对话模板和工具解析器，或换一个预设",
  "the answer was still cut off after {} continuations": "续写 {} 次后，回答仍被截断",
  "Raise request_defaults.max_tokens for this preset, or ask for less at once":
    "请调大这个预设的 request_defaults.max_tokens，或减少单次的要求",
  "the model is in a loop: its answers keep repeating one passage": "模型陷入了循环：它的回答一直重复同一段话",
  "the model is in a loop: it kept making the same call and getting the same result":
    "模型陷入了循环：它反复进行同一个调用，得到同样的结果",
  "{} with a hint, or choose another preset": "请{}并给出提示，或换一个预设",
  "{} with a hint": "请{}并给出提示",
  "the model's answer kept repeating itself, so it was stopped and asked again": "模型的回答不断重复，已中止并重新提问",
  "the model is repeating itself; it was told so": "模型在重复同样的操作，已提醒它",
  "Leaving out the latest messages did not help": "略去最近的消息后仍然不行",
  "Go back with /back, or choose another preset": "请用 /back 回到之前的消息，或换一个预设",
  "Your message was set aside, so the session can go on": "你的消息已被搁置，会话可以继续",
  "Reword it, or choose another preset": "请换个说法，或换一个预设",
  "The model goes on without {} of {}; the session's log keeps it": "模型将略去 {1} 中的{0}并继续；会话记录中仍有保留",
  "the pictures": "图片",
  "the content": "内容",
  "1 message": "1 条消息",
  "{} messages": "{} 条消息",
  "the model gave no answer; it may need its tools": "模型没有回答，它可能需要使用工具",
  "Ask it as an ordinary message": "请作为普通消息提问",
  "the answer does not match the schema after {} corrections": "纠正 {} 次后，回答仍不符合 schema",
  "Simplify the schema, or choose a stronger model": "请简化 schema，或换用更强的模型",
  "proof is required, and no file was changed, so there is no receipt":
    "要求提供验证，但没有文件被改动，因此没有检查结果",
  "proof is required, and no check has passed": "要求提供验证，但没有检查通过",
  "proof is required, and the tests or the check were changed in a way that needs review":
    "要求提供验证，但测试或检查本身有改动，需要审阅",

  // The context window
  "the server read only {} of about {} tokens, so it cuts input silently":
    "服务器只读取了约 {1} token 中的 {0}，说明它在悄悄截断输入",
  "Give it a larger window (Ollama: OLLAMA_CONTEXT_LENGTH)":
    "请为它设置更大的上下文窗口（Ollama：OLLAMA_CONTEXT_LENGTH）",
  "From now on the conversation is kept that short": "此后对话会保持在这个长度以内",
  "Its answer was thrown away": "它的回答已作废",
  "the conversation stays as it is, since no summary could be made": "无法生成摘要，对话保持不变",
  "the conversation is too short to gain from a summary": "对话还很短，无需压缩",
  "Set compactor.enabled to true, use /compact, or start a new session":
    "请把 compactor.enabled 设为 true，或使用 /compact，或开始新会话",
  "Three summaries did not make it fit": "压缩三次后仍然放不下",
  "Nothing is lost: resume with a larger model": "内容没有丢失：请换用上下文更大的模型继续",
  "Nothing is lost: resume with a larger model, or set compactor.preset_id to one":
    "内容没有丢失：请换用上下文更大的模型继续，或把 compactor.preset_id 设为这样的模型",
  "There is nothing older to summarise: send less at once, or choose a preset with a larger window":
    "没有更早的内容可以压缩：请减少单次发送的内容，或换用上下文更大的预设",
  "No summary could be made": "无法生成摘要",
  "{} wrote none that could be used": "{} 没有写出可用的摘要",

  // Attachments
  "the message was not sent, because {}": "消息未发送，因为{}",
  "the command was not sent, because its line `{}` failed": "命令未发送，因为其中的 `{}` 运行失败",
  "cannot attach {}: {}": "无法附加 {}：{}",
  "this model cannot see images; choose another preset, or name one that describes them in model.vision_preset_id":
    "这个模型无法识别图片；请换一个预设，或在 model.vision_preset_id 中指定能描述图片的预设",
  "it is scanned, and this model cannot see images; choose another preset, or name an OCR command in documents.converter":
    "这是扫描件，而这个模型无法识别图片；请换一个预设，或在 documents.converter 中指定 OCR 命令",
  "only text, documents and PNG, JPEG, GIF and WebP images can be attached":
    "只能附加文本、文档，以及 PNG、JPEG、GIF 和 WebP 图片",
  "it may hold secrets, or a rule denies it; paste the lines that the model needs":
    "它可能含有机密，或被规则禁止；请直接粘贴模型需要的那几行",
  "it has no lines; leave the numbers out": "它不分行，请去掉行号",
  "it has the lines 1 to {}, and not {} to {}": "它只有第 1 到 {} 行，没有第 {} 到 {} 行",
  "those lines do not fit this model's window; name fewer": "这些行超出了模型的上下文窗口，请少选一些",
  "{} could not describe a picture": "{} 无法描述图片",
  "its answer was empty": "它的回答是空的",
  "cannot load the skill {}": "无法加载技能 {}",
  "/{} has a shell line, which cannot run in a cluster": "/{} 含有 shell 命令，无法在集群中运行",
  "Ask the agent to run it": "请让智能体来运行",

  // Why the gate asks
  "it runs a command": "它要运行命令",
  "it changes a file": "它要改动文件",
  "it reads outside the workspace": "它要读取工作区以外的内容",
  "it reaches the web": "它要访问网络",
  "a command connects to it": "有命令要连接这个主机",
  "it uses an MCP server's tool": "它要使用 MCP 服务器的工具",
  "it uses another program's tool": "它要使用其他程序的工具",
  "it sets up work that runs unattended": "它要安排无人值守的任务",
  "it deletes recursively": "它要递归删除",
  "it writes where only a person may allow it: outside the workspace, or in a home folder":
    "它要写入工作区以外或主目录，只能由你批准",
  "it asks to run outside the sandbox": "它要求在沙箱之外运行",
  "it is the project's check": "这是项目的检查命令",
  "it changes the memory after content from a file, a command, the web or a server has entered the session":
    "它要修改记忆，而会话中已有来自文件、命令、网络或服务器的内容",
  "it is a private address": "这是内网地址",
  "it uses the mouse or keyboard": "它要使用鼠标或键盘",
  "it uses the mouse or keyboard, which no sandbox confines": "它要使用鼠标或键盘，这不受沙箱限制",
  "it gives input to a running command": "它要向运行中的命令输入内容",
  "it shows the model your screen": "它要让模型看到你的屏幕",
  "approval.ask_for_reads is on": "approval.ask_for_reads 已开启",
  "it cannot be parsed as a shell line": "它无法被解析为 shell 命令",
  "it destroys {}, which undo could not bring back": "它会销毁 {}，且无法通过撤销恢复",
  "it hides what it runs, so the deny rules cannot be checked": "它隐藏了实际运行的内容，无法按禁止规则检查",
  "the rule {} has you asked": "规则 {} 要求先询问你",
  "a hook has you asked": "有钩子要求先询问你",
  "this system has no sandbox": "本系统没有沙箱",
  "this system's sandbox cannot hide {}": "本系统的沙箱无法隐藏 {}",
  "without user namespaces the sandbox cannot hide {}; the rule read_file({}) lets sandboxed commands read it":
    "没有用户命名空间时，沙箱无法隐藏 {}；规则 read_file({}) 可允许沙箱中的命令读取它",
  "without user namespaces the sandbox cannot hide {}, which lies in a writable folder":
    "没有用户命名空间时，沙箱无法隐藏位于可写文件夹中的 {}",
  "git would change {}, which a sandboxed command cannot": "git 要改动 {}，而沙箱中的命令无权改动它",
  "the workspace has over {} secret files, too many to hide": "工作区的机密文件超过 {} 个，无法全部隐藏",
  "the workspace has over {} folders, too many to search for secret files":
    "工作区的文件夹超过 {} 个，无法逐一查找机密文件",
  "it is too long for the judge": "内容太长，无法交给模型判断",
  "the judge is not sure of it": "负责判断的模型拿不准",
  "the judge failed": "负责判断的模型出错",
  "the judge did not answer in time": "负责判断的模型没有及时回答",
  "there is no judge": "没有可用于判断的模型",

  // Dangerous commands
  "it is a fork bomb": "这是 fork 炸弹",
  "its wildcards match too much to check": "它的通配符匹配的内容太多，无法检查",
  "{} holds credentials": "{} 含有凭据",
  "{} may hold secrets": "{} 可能含有机密",
  "it overwrites a disk": "它会覆写磁盘",
  "it changes the stash that this worktree shares with the user": "它会改动这个 worktree 与你共用的 stash",
  "it stops every process": "它会终止所有进程",
  "it reads all of a home folder, credentials included": "它会读取整个主目录，包括其中的凭据",
  "it runs what it downloads": "它会运行下载的内容",
  "it runs commands that cannot be seen": "它会运行无法查看的命令",
  "it wipes {}": "它会清空{}",
  "it {} the system": "它会对整个系统{}",
  "it {} a home folder": "它会对主目录{}",
  "it {} the workspace": "它会对工作区{}",
  "moves away": "执行移动操作",
  "changes the access to": "更改访问权限",
  "the system": "整个系统",
  "a home folder": "主目录",
  "the workspace": "工作区",
  "the workspace's git history": "工作区的 git 历史",
  "it changes kongming's own settings or permissions": "它会改动 kongming 自身的设置或权限",
  "an agent would run it later, outside any sandbox": "智能体之后会在沙箱之外运行它",
  "it changes git's own records": "它会改动 git 的内部文件",
  "git would run it later, outside any sandbox": "git 之后会在沙箱之外运行它",
  "it formats or partitions a disk": "它会格式化磁盘或为磁盘分区",
  "it turns off the protection of /": "它会关闭对 / 的保护",
  "it can destroy git history": "它可能破坏 git 历史",
  "it discards uncommitted work": "它会丢弃未提交的改动",
  "it makes git run a program later, outside any sandbox": "它会让 git 之后在沙箱之外运行程序",
  "it destroys data for good": "它会永久销毁数据",
  "it stops the machine or every process": "它会关机或终止所有进程",

  // Refusals
  "{}, which is blocked in every mode": "{}，这在任何模式下都被禁止",
  "the rule {} denies it": "规则 {} 禁止这样做",
  "the approval mode is auto_deny": "审批模式是“拒绝工具”",
  "the approval mode is plan, which only reads; describe the change instead":
    "审批模式是“只读”，只能描述改动，不能执行",
  "that path is in the user's own workspace, and you work in a copy of it; use a relative path":
    "该路径在你的工作区中，而智能体在其副本中工作，应使用相对路径",
  "sandbox.mode is always, and {}": "sandbox.mode 为 always，而 {}",
  "sandbox.mode is always, and it would leave the sandbox": "sandbox.mode 为 always，而它会离开沙箱",
  "that path is outside the workspace, and sandbox.mode is always; a relative path stays inside":
    "该路径在工作区以外，而 sandbox.mode 为 always；相对路径才会留在工作区内",
  "sandbox.network is listed, and no rule names it": "sandbox.network 为 listed，而没有规则列出它",
  "it is a private address, and tool.web_fetch.allow_private is off":
    "这是内网地址，而 tool.web_fetch.allow_private 没有开启",
  "the user said no": "你拒绝了",
  "the user said no: {}": "你拒绝了：“{}”",
  "the user interrupted": "你中断了运行",
  "the user interrupted it": "你中断了它",
  "The user interrupted it": "你中断了它",
  "Not run": "未运行",
  "Not run: {}": "未运行：{}",
  "the session ended while it waited for the user's answer": "等待你回答时，会话已结束",
  "it was waiting for approval when the session ended": "会话结束时，它仍在等待审批",
  "it needs approval ({}) and nobody is there to give it": "它需要审批（{}），但无人可以批准",
  "a call needed approval, and nobody was there to give it": "有调用需要审批，但无人可以批准",
  "a hook gave it arguments that do not fit": "钩子给出的参数不合适",
  "interrupted, outcome unknown": "已中断，结果未知",
  "Check what happened before you repeat this call": "再次调用之前，请先确认发生了什么",
  "subagent.denied_tools denies {}": "subagent.denied_tools 禁止使用 {}",
  "subagent.background_denied_tools denies it in the background": "subagent.background_denied_tools 禁止在后台使用它",
  "it would be deeper than subagent.max_depth": "嵌套层数会超过 subagent.max_depth",
  "it ran out of its {} s": "它用完了 {} 秒的时限",
  "A sandboxed command may not change {}": "沙箱中的命令不能改动 {}",
  "The new content is in {}": "新内容保存在 {}",

  // Undo
  "there is nothing to {} in this folder": "这个文件夹中没有可供 /{} 的改动",
  "there is nothing to {} in this conversation": "本会话中没有可供 /{} 的改动",
  "`kongming {}` takes the turns of all sessions in this folder": "`kongming {}` 可处理这个文件夹中所有会话的改动",
  "nothing was changed, because HEAD has moved since that turn began, from {} to {}":
    "未作任何改动，因为那一轮开始后，HEAD 已从 {} 移到 {}",
  "Undo restores files, and leaves commits and branches as they are": "撤销只还原文件，不改动提交和分支",
  "Add --force to do so anyway": "如仍要撤销，请加上 --force",
  "nothing was changed, because these files have been changed since: {}":
    "未作任何改动，因为这些文件之后又被修改过：{}",
  "Add --force to overwrite them; that can be taken back too": "加上 --force 可覆盖它们，覆盖之后也能撤回",
  "these checkpoints have a format that is newer than this kongming": "这些检查点的格式比当前的 kongming 新",
  "Upgrade it": "请升级",
  "cannot restore {}": "无法还原 {}",
  "its saved copy is damaged": "保存的副本已损坏",
  "a link has taken the place of its folder": "它的文件夹已被替换为链接",
  "cannot keep a checkpoint, so undo may miss changes": "无法保存检查点，撤销时可能遗漏改动",
  "this folder is {}, so undo covers the file tools here, and of a command only the files that it names":
    "这个文件夹是{}，因此撤销只涵盖文件工具的改动，以及命令中写明的文件",
  "a home folder, or has over {} files or {} MiB": "主目录，或超过了 {} 个文件或 {} MiB",

  // Claude Code and Codex
  'cannot run "{}"': "无法运行“{}”",
  "Install it, or correct guest.{}_command": "请安装它，或修正 guest.{}_command",
  "{} failed: {}": "{} 失败：{}",
  "Check that `{}` works by itself, then try again": "请确认 `{}` 能单独运行，然后重试",
  "it is not a command": "这不是一条命令",
  "it has lost its session": "它的会话已丢失",
  "its turn was cut short": "它的这一轮被提前中止",
  "it ended before its turn did": "它在本轮结束之前退出了",
  "it sent a line of over {} MiB": "它发来的一行超过了 {} MiB",
  "The agent stopped; the outcome is unknown": "智能体已停止，结果未知",
  "a cost limit cannot hold for Codex without the prices of its model": "没有模型的价格信息，无法限制 Codex 的费用",
  "Set guest.model to one that has prices in model-providers.yaml, or use --max-turns":
    "请把 guest.model 设为在 model-providers.yaml 中有价格的模型，或使用 --max-turns",

  // Workers
  "no worker answers at {}": "{} 上没有工作节点响应",
  "Start one with `kongming worker`, or see that the NATS server is well":
    "请用 `kongming worker` 启动一个，或检查 NATS 服务器是否正常",
  "no worker answers, so this run waits for one": "没有工作节点响应，本次运行正在等待",
  "its worker fell silent, and {} goes on": "原工作节点失去响应，由 {} 继续",
  "{} workers died or were stopped during it": "运行期间有 {} 个工作节点退出或被停止",
  "Send it again": "请重新发送",
  "cannot use NATS at {}": "无法使用位于 {} 的 NATS",
  "Check that it runs with JetStream (-js), and cluster.nats_url":
    "请确认它启用了 JetStream（-js），并检查 cluster.nats_url",
  "the connection is lost": "连接已断开",
  "{} has over {} files or {} MiB, too much to send": "{} 超过了 {} 个文件或 {} MiB，无法发送",
  "List what is not needed in .gitignore": "请把不需要的内容写入 .gitignore",
  "the worker deleted {}, which has changed here meanwhile, so it stays":
    "工作节点删除了 {}，但它在本机又有改动，因此予以保留",
  "{} has changed here meanwhile, or is secret, so the worker's version is {}":
    "{} 在本机又有改动，或属于机密，因此工作节点的版本另存为 {}",
};
