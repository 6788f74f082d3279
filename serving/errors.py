"""The one error of this package, and how a command reports it."""

import sys
from collections.abc import Callable

from grpc import StatusCode

_USERS_TO_FIX = {
    StatusCode.INVALID_ARGUMENT,
    StatusCode.NOT_FOUND,
    StatusCode.FAILED_PRECONDITION,
    StatusCode.DATA_LOSS,
}


class ServingError(Exception):
    """A message that names the cause, with the status code that TF Serving gives for it."""

    def __init__(self, message: str, code: StatusCode = StatusCode.INVALID_ARGUMENT) -> None:
        super().__init__(message)
        self.code = code


def run_command(main: Callable[[], None]) -> None:
    """Exits with 2 for a mistake in the input or flags, and with 1 when a server fails."""
    try:
        main()
    except ServingError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2 if error.code in _USERS_TO_FIX else 1)
    except KeyboardInterrupt:
        sys.exit(130)
