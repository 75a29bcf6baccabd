# The phrases of `kongming init` and `kongming doctor`: English, then Chinese. Each {} takes a value, in order.

init.next:
  - "Start a chat with `kongming cli`, or try: kongming run \"what is in this folder?\""
  - "用 `kongming cli` 开始对话，或者试试：kongming run \"这个文件夹里有什么？\""
init.testing:
  - "Sending {} a test request…"
  - "正在向 {} 发送测试请求…"
init.failed:
  - "the test failed, so nothing was changed"
  - "测试失败，因此没有做任何改动"
init.key_works:
  - "It answered, and its key is saved."
  - "模型已回答，密钥已保存。"
init.done:
  - "It answered. {} is now the default model ({})."
  - "模型已回答。{} 现在是默认模型（{}）。"
init.models:
  - "Models:"
  - "模型："
init.none:
  - "No model is reachable: no local server is running and no key is set."
  - "目前没有可用的模型：没有运行中的本地服务，也没有设置密钥。"
init.local:
  - "No key? `kongming local` runs a model on this machine. `kongming models` lists more presets."
  - "没有密钥？`kongming local` 可以在本机运行模型。`kongming models` 会列出更多预设。"
init.own:
  - "For an OpenAI-compatible server of your own, type its address, such as https://llm.example.com/v1."
  - "如果你有兼容 OpenAI 的服务，请输入它的地址，例如 https://llm.example.com/v1。"
init.choose:
  - "Number, preset id or address{}: "
  - "编号、预设名或地址{}："
init.unchosen:
  - "no model was chosen. Run `kongming init` on a terminal, or name one with --model-preset."
  - "没有选择模型。请在终端里运行 `kongming init`，或者用 --model-preset 指定一个。"
init.no_number:
  - "there is no number {}. Choose from 1 to {}."
  - "没有编号 {}。请在 1 到 {} 之间选择。"
init.no_address:
  - "that is no address: {}."
  - "这不是有效的地址：{}。"
init.key_set:
  - "{} is set"
  - "已设置 {}"
init.at:
  - "at {}"
  - "位于 {}"
init.needs:
  - "needs {}"
  - "需要 {}"
init.running:
  - "running at {}"
  - "正在 {} 运行"
init.paste:
  - "Paste {} (it will not show): "
  - "请粘贴 {}（不会显示）："
init.paste_or_keep:
  - "Paste {} (it will not show), or press Enter to keep it: "
  - "请粘贴 {}（不会显示），或者按 Enter 保留现有的："
init.stored:
  - "Stored the key in {}."
  - "密钥已保存到 {}。"
init.shadowed:
  - "{} is also set in your environment, which wins. Unset it to use the stored key"
  - "环境变量里也设置了 {}，它会优先生效。要使用保存的密钥，请取消这个变量"
init.own_model:
  - "The model's name (for a server on this machine, Enter takes its first): "
  - "模型名称（如果服务在本机，按 Enter 使用它的第一个模型）："
init.own_key:
  - "Paste its key (it will not show), or press Enter if it needs none: "
  - "请粘贴它的密钥（不会显示）；不需要密钥就按 Enter："
init.own_stored:
  - "Stored the address in {}, where you can add its window and prices."
  - "地址已保存到 {}，你可以在那里补充上下文窗口和价格。"
init.own_catalog:
  - "you have a catalog. Add this to the providers in {}, and run kongming init again:"
  - "你已经有模型目录。请把下面的内容加到 {} 的 providers 中，再重新运行 kongming init："
init.reason:
  - "{}, so let us set one up."
  - "{}，我们先来设置一个模型。"
init.no_key:
  - "The model {} needs {}, which is not set"
  - "模型 {} 需要 {}，但它还没有设置"
init.silent:
  - "The model {} does not answer at {}"
  - "模型 {} 在 {} 没有响应"
doctor.valid:
  - "valid"
  - "有效"
doctor.writable:
  - "{} can be written"
  - "{} 可以写入"
doctor.sandbox:
  - "available; sandbox.mode is {}"
  - "可用；sandbox.mode 为 {}"
doctor.sandbox_partly:
  - "available without user namespaces, so a command needs a person where the workspace holds a secret file"
  - "可用，但没有用户命名空间，所以工作区里有机密文件时，命令需要你批准"
doctor.no_sandbox:
  - "this system has none, so every command needs a person. Fix: use Linux 5.13 or later with Landlock on, or on a machine that you can lose, set sandbox.mode to off."
  - "这个系统没有沙箱，所以每条命令都需要你批准。解决办法：使用启用了 Landlock 的 Linux 5.13 或更高版本；或者在不怕损坏的机器上把 sandbox.mode 设为 off。"
doctor.no_sandbox_windows:
  - "Windows has none yet, so every command needs a person. Fix: answer \"always\" for the commands that you trust, or run kongming in WSL 2."
  - "Windows 上还没有沙箱，所以每条命令都需要你批准。解决办法：对你信任的命令选择“始终允许”，或者在 WSL 2 里运行 kongming。"
doctor.shell:
  - "commands run in {}"
  - "命令在 {} 中运行"
doctor.no_bash:
  - "there is no bash, so commands run in sh, and models write bash. Fix: install your system's package bash."
  - "没有 bash，所以命令在 sh 中运行，而模型写的是 bash 命令。解决办法：安装系统的 bash 软件包。"
doctor.no_git_bash:
  - "there is no Git Bash, so commands run in {}, and only simple ones can be allowed by a rule. Fix: winget install Git.Git"
  - "没有 Git Bash，所以命令在 {} 中运行，而且只有简单的命令能用规则允许。解决办法：winget install Git.Git"
doctor.no_git:
  - "git is not installed, so worktrees, plugins and /bisect do not work. Fix: install git."
  - "没有安装 git，所以工作树、插件和 /bisect 无法使用。解决办法：安装 git。"
doctor.no_certificates:
  - "HTTPS cannot be set up ({}). Fix: install the package ca-certificates, or name a PEM file in SSL_CERT_FILE."
  - "无法建立 HTTPS 连接（{}）。解决办法：安装 ca-certificates 软件包，或者用 SSL_CERT_FILE 指定一个 PEM 文件。"
doctor.no_time_zones:
  - "there are no time zone data, so a schedule cannot name a zone. Fix: install the package tzdata."
  - "没有时区数据，所以定时任务不能指定时区。解决办法：安装 tzdata 软件包。"
doctor.reachable:
  - "{} is reachable at {}{}"
  - "{} 可以在 {} 访问{}"
doctor.with_key:
  - ", with the key in {}"
  - "，使用 {} 中的密钥"
