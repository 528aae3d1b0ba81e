"""`bench check`: the conformance suite, on a user's variant, add-on or architecture."""

import sys
import traceback
from pathlib import Path

import click

from bench.errors import InputError, Refused


def _explain(error: BaseException, file: str) -> str:
    """The message, with the last line of the user's file that led to it."""
    from bench.runner.conformance import CheckFailed

    frames = [
        frame for frame in traceback.extract_tb((error.__cause__ or error).__traceback__) if frame.filename == file
    ]
    text = (
        str(error)
        if isinstance(error, CheckFailed | Refused)
        else f"{type(error).__name__}: {error}".partition("\n")[0]
    )
    return "\n        ".join([text, *(f"{Path(file).name}:{frame.lineno}: {frame.line}" for frame in frames[-1:])])


@click.command()
@click.argument("name", metavar="FILE")
def check(name: str) -> None:
    """Test your own variant, add-on or architecture.

    FILE is your Python file, or a shipped name. Each check trains tiny networks for a few steps.
    """
    import torch

    from bench.runner.conformance import CHECKS, CheckFailed, subjects_of
    from bench.store.code import is_file

    name, failed = str(Path(name).resolve()) if is_file(name) else name, 0
    subjects = subjects_of(name)
    torch.set_num_threads(1)
    for shape in (subject.shape for subject in subjects if subject.shape):
        click.echo(f"The networks are made for images of shape {shape}, so they are tried on those")
    for each in CHECKS:
        try:
            for subject in subjects:
                each(subject)
            click.echo(f"ok      {each.__doc__}")
        except (Exception, SystemExit) as error:
            if isinstance(error, InputError) and not isinstance(error, Refused):
                raise
            failed += 1
            click.echo(f"FAILED  {each.__doc__}\n        {_explain(error, name)}")
            if each is CHECKS[0] and not isinstance(error, CheckFailed):
                click.echo("The other checks need code that runs.")
                break
    sys.exit(1 if failed else 0)
