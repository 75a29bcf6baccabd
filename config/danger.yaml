# What DangerGuard knows. Patterns are globs, matched in lower case.

# Nothing may read or change these.
credential_stores: [~/.ssh, ~/.gnupg, ~/.aws, ~/.azure, ~/.aliyun, ~/.config/gcloud, ~/.kube/config, ~/.netrc,
  ~/.docker/config.json, ~/.git-credentials, ~/.config/gh/hosts.yml, ~/.pypirc, ~/.npmrc, ~/.cargo/credentials.toml,
  ~/.password-store, ~/.local/share/keyrings, ~/Library/Keychains, ~/.codex/auth.json,
  ~/.claude/.credentials.json, /etc/shadow, ~/_netrc, ~/AppData/Roaming/gcloud, ~/AppData/Roaming/gnupg,
  ~/AppData/Roaming/GitHub CLI/hosts.yml, ~/AppData/Roaming/Microsoft/Credentials, ~/AppData/Local/Microsoft/Credentials,
  ~/AppData/Roaming/Microsoft/Protect]

# A file tool needs a person for these. Like the credential stores, they are hidden in the sandbox.
private_files: [~/.bash_history, ~/.zsh_history, ~/.zhistory, ~/.sh_history, ~/.history, ~/.bash_sessions, ~/.zsh_sessions,
  ~/.local/share/fish/fish_history, ~/.local/share/atuin, ~/.python_history, ~/.node_repl_history, ~/.psql_history,
  ~/.mysql_history, ~/.sqlite_history, ~/.rediscli_history, ~/.viminfo,
  ~/.mozilla, ~/.thunderbird, ~/.config/mozilla, ~/.config/google-chrome, ~/.config/chromium, ~/.config/microsoft-edge,
  ~/.config/BraveSoftware, ~/.config/vivaldi, ~/.config/opera, ~/snap/firefox, ~/snap/chromium, ~/.var/app, ~/.pki,
  ~/Library/Application Support/Google/Chrome, ~/Library/Application Support/Firefox, ~/Library/Safari, ~/Library/Cookies,
  ~/Library/Application Support/Microsoft Edge, ~/Library/Application Support/BraveSoftware, ~/Library/Application Support/Arc,
  ~/.pgpass, ~/.my.cnf, ~/.vault-token, ~/.s3cfg, ~/.ossutilconfig, ~/.tccli, ~/.oci, ~/.kube, ~/.Xauthority, ~/.env,
  ~/.gem/credentials, ~/.cargo/credentials, ~/.config/git/credentials, ~/.config/rclone, ~/.config/op, ~/.config/sops,
  ~/.config/glab-cli, ~/.config/github-copilot, ~/.terraform.d/credentials.tfrc.json, ~/.cache/huggingface/token,
  ~/.local/share/kwalletd, ~/.local/share/opencode, ~/.claude.json, ~/.claude/projects, ~/.claude/settings.json,
  ~/.claude/history.jsonl, ~/.codex/sessions, ~/.codex/history.jsonl, ~/.gemini/oauth_creds.json, ~/.pi/agent/auth.json,
  ~/AppData/Local/Google/Chrome, ~/AppData/Local/Microsoft/Edge, ~/AppData/Local/BraveSoftware, ~/AppData/Roaming/Mozilla,
  ~/AppData/Roaming/Microsoft/Windows/PowerShell/PSReadLine, ~/AppData/Roaming/rclone,
  /run/secrets]

# Files with these names need a person. In a command, `*.key` counts only if there is such a
# file: it may just as well be a jq filter.
secret_files: [.env*, id_rsa, id_dsa, id_ecdsa, id_ed25519, credentials.json, .netrc, "*.env", "*.pem", "*.key", "*.p12",
  "*.pfx", "*.jks", "*.keystore", "*.tfstate"]
not_secret: ["*.example", "*.sample", "*.template", "*.dist", example.env, sample.env]

# Under auto_allow these may be deleted unasked, although no checkpoint holds them.
build_output: [target, node_modules, __pycache__, "*.pyc", .pytest_cache, .mypy_cache, .ruff_cache, .tox, .venv, .next,
  .nuxt, .gradle, .turbo, dist, build, coverage, "*.egg-info"]

disks: [/dev/sd*, /dev/hd*, /dev/vd*, /dev/xvd*, /dev/nvme*, /dev/mmcblk*, /dev/md*, /dev/dm-*, /dev/mapper/*,
  /dev/disk*, /dev/rdisk*, /dev/mem]

programs:
  # Their arguments are words, or files whose content they do not show.
  blind: [echo, printf, ls, test, "[", stat, basename, dirname, realpath, du, which, type]
  # They change no file that they name.
  readers: [cat, head, tail, less, more, grep, rg, wc, diff, cmp, file, jq, cd, find, tree, sha256sum, md5sum]
  # They read all under a folder: always, or with -r.
  tree_readers: [tar, zip, 7z, rsync]
  readers_with_r: [grep, cp, scp]
  # They write to the files that they name.
  writers: [tee, cp, mv, shred, truncate, install]
  shells: [sh, bash, zsh, dash, ksh, ash, fish]
  interpreters: [python*, node, perl, ruby, php, source, .]
  downloaders: [curl, wget, fetch, http, aria2c, invoke-webrequest, iwr, invoke-restmethod, irm]

# A wrapper runs the command that follows its options (those under `values` take one) and `skip`
# more words. A `harmless` one needs no allow rule of its own.
wrappers:
  sudo: {values: [-u, -g, -h, -p, -C, -D, -R, -T, -U, --user, --group]}
  doas: {values: [-u, -C]}
  env: {values: [-u, -C, --unset, --chdir]}
  xargs: {values: [-I, -n, -P, -L, -d, -a, -E, -s]}
  chroot: {skip: 1}
  flock: {values: [-w, -E], skip: 1}
  busybox: {}
  setsid: {}
  exec: {values: [-a]}
  time: {values: [-o, -f]}
  timeout: {values: [-s, -k, --signal, --kill-after], skip: 1, harmless: true}
  nice: {values: [-n], harmless: true}
  ionice: {values: [-c, -n], harmless: true}
  stdbuf: {values: [-i, -o, -e], harmless: true}
  nohup: {harmless: true}
  command: {harmless: true}
  builtin: {harmless: true}

# A project's runner is a wrapper whose own allow rule covers the command that it runs.
runners: [uv run, poetry run, pipenv run, pdm run, conda run, bundle exec, pnpm exec, npm exec]

# Options that come before a subcommand and take a value.
global_options: [-C, -c, --git-dir, --work-tree, -n, --namespace, --context, -H]

# A rule applies if the program and the leading words match, `any` argument does, and none of
# `unless`. `-f` is also found in `-fd`.
deny:
  - why: it formats or partitions a disk
    match:
      - {run: [mkfs*, mke2fs, mkdosfs, mkntfs, mkswap, newfs*, wipefs, blkdiscard], unless: [--help, --version]}
      - {run: [fdisk, sfdisk, cfdisk, gdisk, sgdisk, parted], unless: [-l, --list, --help, --version, print]}
      - {run: [diskutil erase*, diskutil zerodisk, diskutil partitiondisk, cryptsetup luksformat]}
  - why: it turns off the protection of /
    match:
      - {run: [rm, chmod, chown], any: [--no-preserve-root]}
ask:
  - why: it can destroy git history
    match:
      - {run: [git push], any: [-f, --force*, -d, --delete, --mirror, --prune, +*, ":*"]}
      - {run: [git branch], any: [-D]}
      - {run: [git update-ref], any: [-d]}
      - {run: [git gc], any: [--prune=now, --prune=all]}
      - {run: [git filter-branch, git filter-repo, git prune, git reflog expire, git reflog delete, git stash drop, git stash clear]}
  - why: it discards uncommitted work
    match:
      - {run: [git reset], any: [--hard]}
      - {run: [git clean], unless: [-n, --dry-run]}
      - {run: [git checkout, git switch], any: [., -f, --force, --discard-changes]}
      - {run: [git worktree remove], any: [-f, --force]}
      - {run: [git restore], any: [.], unless: [--staged]}
  - why: it makes git run a program later, outside any sandbox
    match:
      - run: [git config]
        any: [core.hookspath, core.fsmonitor, core.sshcommand, core.pager, core.editor, alias.*, filter.*, include*,
          credential.*, "*.textconv", "*.command", "*.driver", -e, --edit]
        unless: [--get*, get]
  - why: it changes kongming's own settings or permissions
    match:
      - {run: [kongming trust, kongming init, kongming config set, kongming permissions allow,
          kongming permissions remove, kongming permissions mode, kongming mcp add, kongming skills add,
          kongming schedule add, kongming schedule resume, kongming schedule run-now, kongming memory add,
          kongming evolve accept, kongming daemon install, kongming skills promote, kongming skills bind,
          kongming skills enable, kongming channels pair, kongming team add, kongming team password,
          kongming plugins add, kongming team budget, kongming team remove, kongming serve, kongming worker]}
  - why: it destroys data for good
    match:
      - {run: [shred, srm, dropdb, terraform destroy, tofu destroy, kubectl delete, gh repo delete,
          docker system prune, docker volume rm, docker volume prune, redis-cli flushall]}
      - {run: [rsync], any: [--delete*], unless: [-n, --dry-run]}
      - {run: [crontab], any: [-r]}
  - why: it stops the machine or every process
    match:
      - {run: [shutdown, reboot, halt, poweroff, killall5, systemctl poweroff, systemctl reboot]}

# These hold on Windows only, in every shell.
windows:
  # They may delete whole folders, and are judged as `rm -r` is.
  deleters: [del, erase, rd, rmdir, remove-item, ri]
  deny:
    - why: it formats or partitions a disk
      match:
        - {run: [format, diskpart, format-volume, clear-disk, initialize-disk, remove-partition], unless: ["/?"]}
  ask:
    - why: it runs commands that cannot be seen
      match:
        - {run: [cmd, powershell, pwsh, wsl, start, start-process, saps, call, for, if, forfiles, invoke-expression, iex,
            invoke-command, icm, invoke-item, ii, foreach-object, foreach, set-alias, new-alias, sal, nal, mshta, rundll32,
            wscript, cscript, runas, schtasks]}
    - why: it destroys data for good
      match:
        - {run: [reg delete, reg add, reg import, vssadmin, wbadmin, bcdedit, cipher, wmic, takeown, icacls, clear-recyclebin]}
        - {run: [robocopy], any: [/mir, /purge, /mov, /move, //mir, //purge, //mov, //move]}
    # The guard knows which files `cp`, `mv` and `cat` read and replace, and does not know that of these.
    - why: it moves, copies or overwrites files in a way that cannot be checked
      match:
        - {run: [move, ren, rename, copy, xcopy, robocopy, mklink, move-item, mi, rename-item, rni, copy-item, cpi,
            set-content, sc, clear-content, clc, out-file, new-item, ni]}
    - why: it stops the machine or every process
      match:
        - {run: [stop-computer, restart-computer, logoff]}

# The rule that `a` saves has the program's name, and one more word after these prefixes. For the
# `exact` programs it has the whole command, since their arguments decide everything.
saved_rules:
  prefixes: [git, cargo, go, npm, npm run, pnpm, pnpm run, yarn, npx, bun, bun run, uv, uv run, pip, pip3, poetry,
    poetry run, docker, docker compose, kubectl, gh, gh pr, gh issue, brew, apt, apt-get, systemctl, dotnet, mvn,
    python -m]
  exact: [python*, node, perl, ruby, php, sh, bash, zsh, source, ., eval, sudo, env, xargs, find, awk, sed, rm, mv,
    ssh, scp, curl, wget, kill, chmod, export, py, del, erase, rd, remove-item, ri]
