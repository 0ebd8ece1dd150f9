- id: trapline
  name: Trapline
  description: Builds Trapline with Cargo, and runs trapline check.
  entry: trapline check --hook
  language: rust
  pass_filenames: false
  always_run: true
  stages: [pre-commit, pre-push, manual]

- id: trapline-installed
  name: Trapline
  description: Runs trapline check with the Trapline that is on the path.
  entry: trapline check --hook
  language: system
  pass_filenames: false
  always_run: true
  stages: [pre-commit, pre-push, manual]
