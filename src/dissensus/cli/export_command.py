"""`export`: a fine-tuned encoder for `transformers.pipeline`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import dissensus
from dissensus.console import say


def export(
    model: Annotated[str, Argument(help="Such as models:/NAME@champion, or a model's folder.")],
    out: Annotated[Path, Option(metavar="DIR", help="A new folder.")],
    home: Annotated[str, Option(metavar="DIR", help="The folder that holds the stores.")] = "",
) -> None:
    """Write a fine-tuned encoder as a folder that transformers.pipeline loads."""
    dissensus.load(model, home=home or None).export(out)
    say(f'Load it with transformers.pipeline("text-classification", {str(out)!r}, trust_remote_code=True)')
