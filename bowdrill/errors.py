"""Errors that the command line shows as one message, with no traceback."""


class UsageError(Exception):
    """Bad usage or input (exit status 2). The message names the cause and the next step."""


class NotReleased(UsageError):
    """Something belongs to a module that the student's instructor has yet to release."""


class ToolFault(Exception):
    """The tools or the machine failed (exit status 3). It says nothing of anyone's work."""
