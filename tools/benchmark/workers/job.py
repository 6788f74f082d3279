"""How a worker gets its arguments and hands back its result."""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any


def serve(work: Callable[..., dict[str, Any]]) -> None:
    arguments, result = sys.argv[1:]
    Path(result).write_text(json.dumps(work(**json.loads(arguments))))
