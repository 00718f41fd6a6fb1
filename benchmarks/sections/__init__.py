"""Each section has `run(bench, sheet)`, and may have `prepare(bench)` to build files of its own."""
