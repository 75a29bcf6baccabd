# The caches that a sandboxed command may write to. None is on a PATH, and one that is gets left
# out. A folder that does not exist yet is made when a command names one of its programs.
- {programs: [cargo], paths: [~/.cargo/registry, ~/.cargo/git], moved_by: [CARGO_HOME, ~/.cargo]}
- {paths: [~/.cargo/.package-cache, ~/.cargo/.package-cache-mutate, ~/.cargo/.global-cache], moved_by: [CARGO_HOME, ~/.cargo]}
- {programs: [npm, npx], paths: [~/.npm]}
- {programs: [pnpm], paths: [~/.local/share/pnpm/store, ~/.cache/pnpm]}
- {programs: [pnpm], paths: [~/Library/pnpm/store], only_macos: true}
- {programs: [yarn], paths: [~/.cache/yarn]}
- {programs: [pip, pip3], paths: [~/.cache/pip], moved_by: [XDG_CACHE_HOME, ~/.cache]}
- {programs: [uv, uvx], paths: [~/.cache/uv], moved_by: [XDG_CACHE_HOME, ~/.cache]}
- {programs: [go], paths: [~/.cache/go-build, ~/go/pkg]}
- {programs: [mvn], paths: [~/.m2/repository]}
- {paths: [~/.gradle/caches, ~/.cache/ccache, ~/.cache/node-gyp, ~/Library/Caches]}
