"""One module a subcommand. Each imports the library inside `run`, so that `--help` is instant."""
