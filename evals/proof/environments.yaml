# Chosen with `kongming eval run evals/proof --environment NAME`. Prices come from the model catalog.
environments:
  fixture: {mode: fixture}
  # The server that `kongming local` starts.
  local: {mode: preset, preset: local-gemma-4-e4b-it, runner: {max_turns: 20}}
  deepseek: {mode: preset, preset: deepseek, repeat: 3, runner: {max_turns: 40}}
  claude-sonnet: {mode: preset, preset: claude-sonnet, repeat: 3, runner: {max_turns: 40}}
