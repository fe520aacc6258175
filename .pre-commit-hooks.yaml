- id: ascend-reduce-lint
  name: ascend-reduce-lint
  description: Find and fix in-loop reductions in Triton-Ascend kernels
  # pre-commit names each file, and a named file is only excluded when forced.
  entry: ascend-reduce-lint check --force-exclude
  language: python
  types_or: [python, jupyter]
  # The linter spreads its work over the cores itself.
  require_serial: true
