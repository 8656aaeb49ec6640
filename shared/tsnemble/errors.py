"""What can go wrong. Each message is a sentence for the user that names the cause."""


class TsnembleError(Exception):
    """The base of every error that tsnemble raises on purpose. `tsnemble.errors` has the others.

    Example:
        >>> import tsnemble
        >>> try:
        ...     tsnemble.open_result("no-such-folder")
        ... except tsnemble.TsnembleError as error:
        ...     print(type(error).__name__)
        StoreError
    """


class InputError(TsnembleError, ValueError):
    """The data or the parameters cannot give a map. The message says why.

    Example:
        >>> from tsnemble import TSNE
        >>> TSNE(perplexity=30).fit([[0, 1], [2, 3], [4, 5], [6, 7]])
        Traceback (most recent call last):
        tsnemble.errors.InputError: perplexity must be from 1 to 3 for 4 rows, but is 30.
    """


class DivergedError(InputError):
    """The optimiser's points flew apart or fell onto one spot."""


class StoreError(TsnembleError):
    """A store is missing, unfinished, from a newer release, or holds another run."""


class CorruptError(StoreError):
    """Something that was stored is missing or fails its checksum."""

    def __init__(self, message: str, task: str | None = None) -> None:
        super().__init__(message)
        self.task = task  # the task that can write it again, if there is one


class Cancelled(TsnembleError):
    """The work was told to stop."""


class NotFoundError(TsnembleError, LookupError):
    """The service has no such job, dataset, map or repeat."""


class ConflictError(TsnembleError):
    """The request does not suit the state that the job or dataset is in now."""


class QueueFullError(TsnembleError):
    """The service holds as many unfinished jobs as it may."""


class ServiceError(TsnembleError):
    """The server cannot be reached, refused the token, or is at fault."""


class JobFailedError(TsnembleError):
    """A job on a server failed. The message is its cause."""
