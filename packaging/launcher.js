#!/usr/bin/env node
// The command of the main npm package: it starts the binary that npm installed for this platform.
"use strict";

const fs = require("node:fs");

const isWindows = process.platform === "win32";
// Windows on ARM runs x86-64 programs.
const platform = isWindows ? "win32-x64" : `${process.platform}-${process.arch}`;

function fail(english, chinese) {
  const { LC_ALL, LC_MESSAGES, LANG } = process.env;
  const locale = LC_ALL || LC_MESSAGES || LANG || Intl.DateTimeFormat().resolvedOptions().locale;
  console.error(locale.startsWith("zh") ? chinese : english);
  process.exit(1);
}

function failToStart(error) {
  fail(
    `kongming cannot start: ${error.message}. Install it again.`,
    `kongming 无法启动：${error.message}。请重新安装。`,
  );
}

function findBinary() {
  const name = `kongming-${platform}`;
  try {
    return require.resolve(`${name}/bin/kongming${isWindows ? ".exe" : ""}`);
  } catch {
    if (name in require("../package.json").optionalDependencies) {
      fail(
        `The package ${name}, which holds the binary, is missing. Install it together with kongming, and without --omit=optional.`,
        `缺少包含可执行文件的 ${name} 包。请把它和 kongming 一起安装，并且不要使用 --omit=optional。`,
      );
    }
    fail(
      `This release of kongming has no binary for ${platform}. Build one from the source with \`make install\`.`,
      `这个版本的 kongming 没有适用于 ${platform} 的可执行文件。请用 \`make install\` 从源码编译。`,
    );
  }
}

function runAsChild(binary, args) {
  // A terminal sends the signals of its keys to the binary too, and a second copy would count as a second key press.
  // On Windows every signal comes from the console, and `kill` would end the binary before it could save anything.
  const hasTerminal = () => [0, 1, 2].some(require("node:tty").isatty);
  const reachesBinary = (signal) => isWindows || (["SIGINT", "SIGQUIT"].includes(signal) && hasTerminal());
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP", isWindows ? "SIGBREAK" : "SIGQUIT"]) {
    process.on(signal, () => reachesBinary(signal) || child.kill(signal));
  }

  const child = require("node:child_process").spawn(binary, args, { stdio: "inherit" });
  child.on("error", failToStart);
  child.on("exit", (code, signal) => {
    if (signal) {
      process.removeAllListeners(signal);
      process.kill(process.pid, signal);
    }
    // Node ignores some signals, such as SIGPIPE. A shell would report them with this code.
    process.exit(code ?? 128 + require("node:os").constants.signals[signal]);
  });
}

const binary = findBinary();
const args = process.argv.slice(2);
try {
  // Node aborts if `execve` fails, so the likely cause is ruled out first.
  fs.accessSync(binary, fs.constants.X_OK);
} catch (error) {
  failToStart(error);
}

// From version 22.15 on, Node can replace itself with the binary, which then gets every signal directly.
if (process.execve && !isWindows) {
  process.execve(binary, [binary, ...args], process.env);
} else {
  runAsChild(binary, args);
}
