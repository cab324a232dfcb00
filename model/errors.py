"""What a model raises that the command line must know of without loading it."""


class BackendError(ValueError):
    """A back end of Keras cannot be used in this process."""
