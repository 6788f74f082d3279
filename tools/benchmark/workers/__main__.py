"""Takes a worker's name, its arguments as JSON, and the file for its result."""

import json
import sys
from importlib import import_module
from pathlib import Path

if __name__ == "__main__":
    name, arguments, result = sys.argv[1:]
    measured = import_module(f".{name}", __package__).work(**json.loads(arguments))
    Path(result).write_text(json.dumps(measured))
