"""What the command lines of compare, judge and reproduce have in common."""

import sys
from collections.abc import Callable

from trainer.errors import InputError


def run_command(command: Callable[[], int]) -> int:
    """Its exit status. A mistake in the input is one message, not a traceback."""
    try:
        return command()
    except (InputError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
