// The server's English messages, and their Chinese. translate.js matches them.
//
// A key is literal text of the server's source, with `{}` for each value and without the final full stop. A message of
// several sentences or clauses may have a key for each. In the Chinese:
// - `{}` is the value at the same position, and `{0}` or `{1}` is the value with that index.
// - `{state}` is the value at the same position, named as in `TERMS`.
// - A value in “quotes” or in backticks is never translated. Any other is, if it is a known message.
// - A value that touches a Chinese character, with no space between, has to be a known message.

import { API_MESSAGES } from "./messages-api.js";
import { COMMAND_MESSAGES } from "./messages-commands.js";
import { FEATURE_MESSAGES } from "./messages-features.js";
import { RUN_MESSAGES } from "./messages-runs.js";
import { SETTINGS_MESSAGES } from "./messages-settings.js";

/** @type {Record<string, string>} */
export const MESSAGES = {
  ...API_MESSAGES,
  ...SETTINGS_MESSAGES,
  ...RUN_MESSAGES,
  ...FEATURE_MESSAGES,
  ...COMMAND_MESSAGES,
};

/** The fixed text of workflow reports. Each key is a whole line, with its full stop. @type {Record<string, string>} */
export const REPORT_MESSAGES = {
  // Every mode
  "Status: {}. Resuming {} runs only the steps that are not done.":
    "状态：{state}。继续运行 {} 时，只会执行未完成的步骤。",
  "What is missing": "缺失的部分",
  "Not saved": "未保存的内容",
  "[The rest is in {}.]": "[其余内容见 {}。]",

  // deep_research
  Conflicts: "相互矛盾之处",
  Sources: "来源",
  Upheld: "已确认",
  Unconfirmed: "未能确认",
  Rejected: "已否决",
  "The jury upheld no fact, so there is no answer.": "没有事实通过评审，因此没有答案。",
  "Facts dropped because their quotation is not in the source: {}.": "有 {} 条事实因引文不在来源中而被舍弃。",
  "{} Objection: {}": "{} 异议：{}",

  // map_reduce
  "{} of {} shards were read.{}Findings: {}, of which {} shown; {} more named no line that exists.":
    "已读取 {0}/{1} 个分片。共有 {3} 项发现，列出其中 {4} 项；另有 {5} 项指向不存在的行。",
  "{} of {} shards were read.": "已读取 {}/{} 个分片。",
  "Left unread ({}, all in result.json)": "未读取的文件（{} 个，完整列表见 result.json）",
  Findings: "发现",
  "Shard {}": "分片 {}",

  // parallel and task_flow
  "{} of {} tasks completed.": "已完成 {}/{} 个任务。",
  "{} of {} steps completed.": "已完成 {}/{} 个步骤。",
  "{}… [the rest is in result.json]": "{}… [其余内容见 result.json]",
  "The user counted it as done.": "你已将它视为完成。",

  // roundtable_review
  Consensus: "共识",
  Disagreements: "分歧",
  Risks: "风险",
  "Claims that stood": "成立的观点",
  "Claims voted down": "被否决的观点",
  "Claim {} ({}; {} for, {} against): {}": "观点 {}（{}；{} 票赞成，{} 票反对）：{}",
};

/** What the operating system and the server's libraries say. It is not in the source. @type {Record<string, string>} */
export const SYSTEM_MESSAGES = {
  // The operating system, whose error numbers differ between Linux and macOS
  "No such file or directory (os error {})": "文件或文件夹不存在（系统错误 {}）",
  "Permission denied (os error {})": "没有权限（系统错误 {}）",
  "Operation not permitted (os error {})": "不允许此操作（系统错误 {}）",
  "File exists (os error {})": "文件已存在（系统错误 {}）",
  "Not a directory (os error {})": "不是文件夹（系统错误 {}）",
  "Is a directory (os error {})": "这是一个文件夹（系统错误 {}）",
  "Directory not empty (os error {})": "文件夹不是空的（系统错误 {}）",
  "File name too long (os error {})": "文件名太长（系统错误 {}）",
  "File too large (os error {})": "文件太大（系统错误 {}）",
  "No space left on device (os error {})": "磁盘空间不足（系统错误 {}）",
  "Disk quota exceeded (os error {})": "超出磁盘配额（系统错误 {}）",
  "Read-only file system (os error {})": "文件系统是只读的（系统错误 {}）",
  "Too many open files (os error {})": "打开的文件太多（系统错误 {}）",
  "Too many levels of symbolic links (os error {})": "符号链接的层数太多（系统错误 {}）",
  "Input/output error (os error {})": "输入输出错误（系统错误 {}）",
  "Invalid argument (os error {})": "参数无效（系统错误 {}）",
  "Cannot allocate memory (os error {})": "内存不足（系统错误 {}）",
  "Broken pipe (os error {})": "管道已断开（系统错误 {}）",
  "Connection refused (os error {})": "连接被拒绝（系统错误 {}）",
  "Connection reset by peer (os error {})": "连接被对方重置（系统错误 {}）",
  "Connection timed out (os error {})": "连接超时（系统错误 {}）",
  "Operation timed out (os error {})": "操作超时（系统错误 {}）",
  "Network is unreachable (os error {})": "网络不可达（系统错误 {}）",
  "No route to host (os error {})": "无法到达主机（系统错误 {}）",
  "failed to lookup address information": "域名解析失败",
  "Name or service not known": "找不到这个域名",
  "Temporary failure in name resolution": "暂时无法解析域名",
  "file name contained an unexpected NUL byte": "文件名含有空字符",
  "entity not found": "没有找到",

  // Connections and databases
  "operation timed out": "操作超时",
  "deadline has elapsed": "已超时",
  "unexpected end of file": "内容意外结束",
  "connection closed before message completed": "消息尚未传完，连接已关闭",
  "end of file before message length reached": "消息尚未传完，连接已关闭",
  "invalid peer certificate": "对方的证书无效",
  "database is locked": "数据库已被锁定",
  "database or disk is full": "数据库或磁盘已满",
  "database disk image is malformed": "数据库文件已损坏",
  "file is not a database": "文件不是数据库",

  // Requests
  "Not Found": "没有找到",
  "Method Not Allowed": "不支持这种请求方法",
  "Failed to parse the request body as JSON": "请求内容不是有效的 JSON",
  "Failed to deserialize the JSON body into the target type": "请求内容的格式不正确",
  "Failed to deserialize query string": "查询参数不正确",
  "Expected request with `Content-Type: application/json`": "请求须带有 `Content-Type: application/json`",
  "Invalid URL": "网址无效",

  // Cron lines
  "Component error": "某个字段有误",
  "Number out of bounds": "数字超出了范围",
  "Invalid pattern": "表达式无效",

  // JSON and YAML
  "{} at line {} column {}": "{}（第 {} 行第 {} 列）",
  "{} at line {} column {}, {}": "{}（第 {} 行第 {} 列），{}",
  "missing field `{}`": "缺少字段 `{}`",
  "unknown field `{}`, expected {}": "未知的字段 `{}`，应为 {}",
  "unknown variant `{}`, expected {}": "未知的值 `{}`，应为 {}",
  "one of {}": "{} 之一",
  "invalid type: {}, expected {}": "类型不正确：{}，应为 {}",
  "invalid value: {}, expected {}": "值不正确：{}，应为 {}",
  'string "{}"': "文本“{}”",
  "integer `{}`": "整数 `{}`",
  "boolean `{}`": "布尔值 `{}`",
  "a boolean": "true 或 false",
  "a string": "文本",
  "a sequence": "列表",
  "a map": "键值映射",
  "invalid digit found in string": "含有不是数字的字符",
  "expected value": "此处应有一个值",
  "key must be a string": "键须为字符串",
  "trailing comma": "末尾多了逗号",
  "trailing characters": "末尾有多余的字符",
  "EOF while parsing an object": "对象没有结束",
  "EOF while parsing a list": "列表没有结束",
  "EOF while parsing a string": "字符串没有结束",
  "EOF while parsing a value": "缺少值",
  'duplicate entry with key "{}"': "键“{}”重复了",
  "mapping values are not allowed in this context": "此处不能出现“键: 值”",
  "did not find expected key": "此处应有一个键",
  "did not find expected node content": "此处缺少内容",
  "did not find expected ',' or ']'": "缺少“,”或“]”",
  "did not find expected ',' or '}'": "缺少“,”或“}”",
  "could not find expected ':'": "缺少“:”",
  "found character that cannot start any token": "此处不能以这个字符开头",
  "found a tab character that violates indentation": "缩进中不能使用制表符",
  "found unexpected end of stream": "内容意外结束",
  "while parsing a block mapping": "出错的键值映射从这里开始",
  "while parsing a flow mapping": "出错的键值映射从这里开始",
  "while parsing a flow sequence": "出错的列表从这里开始",
  "while parsing a flow node": "发生在解析值时",
  "while scanning a quoted scalar": "引号从这里开始",
  "while scanning a simple key": "出错的键从这里开始",
  "while scanning a plain scalar": "出错的值从这里开始",
  "while scanning for the next token": "发生在读取下一项时",
};
