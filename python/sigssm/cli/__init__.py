"""The `sigssm` command: a module a command, which parses, calls the API and writes files."""
