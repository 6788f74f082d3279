"""`python -m tools.save_pretrained RUN FOLDER`: a fine-tuned model, for Transformers."""

import argparse
import sys
from collections.abc import Sequence

import trainer
from tools.compare.command import run_command


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        "python -m tools.save_pretrained",
        description="Writes a pretrained run's best weights as a Hugging Face folder.",
    )
    parser.add_argument("run", help="a run of --config pretrained")
    parser.add_argument("folder", help="new or empty")
    flags = parser.parse_args(arguments)

    def save() -> int:
        trainer.Run(flags.run).save_pretrained(flags.folder)
        print(f"Saved {flags.folder}")
        return 0

    return run_command(save)


if __name__ == "__main__":
    sys.exit(main())
