"""The failures that users can mend, which the command line reports without a traceback."""


class InputError(Exception):
    """Bad input or usage. The message names the file, the cause and the remedy."""


class FamilyError(Exception):
    """A fault inside one family, which skips that family with this message as its reason."""


class Stopped(Exception):
    """A run stopped early, at a signal or its time limit, and running it again continues it."""


class RunError(Exception):
    """The ranks that a run started have failed, and have said why on standard error."""
