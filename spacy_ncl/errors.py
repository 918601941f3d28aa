"""The one exception that users are meant to see."""


class NclError(ValueError):
    """A bad setting, model or input file. The message is one sentence that names it and the cure."""
