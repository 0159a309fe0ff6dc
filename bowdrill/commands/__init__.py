"""One file a command: a one-line docstring, `add_arguments(parser)` and `run(arguments) -> int`."""
