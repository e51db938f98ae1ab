"""The exceptions that fewbits raises on purpose. The CLI prints each as one line."""


class FewbitsError(Exception):
    """Any error whose message is meant for the user."""


class InputError(FewbitsError, ValueError):
    """Bad input. The message names the argument, the row and the fix."""


class ConvergenceError(FewbitsError, RuntimeError):
    """A solver stopped short of its tolerance. The message names the gap reached and a remedy."""


class MissingExtraError(FewbitsError, ImportError):
    """An optional dependency is absent. The message gives the command that installs it."""
