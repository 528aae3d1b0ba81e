"""The `bench` command. Each subcommand imports what it needs when it runs, so that `--help` is instant."""

import atexit
import gc
import io
import logging
import signal
import sys
from types import FrameType
from typing import Any

import click

from bench.cli.checking import check
from bench.cli.clean import clean
from bench.cli.data import data
from bench.cli.doctor import doctor
from bench.cli.grids import fetch, rescore, run
from bench.cli.listing import list_names
from bench.cli.results import compare, report
from bench.cli.sample import export, sample
from bench.cli.score import score
from bench.cli.status import status
from bench.errors import InputError
from bench.version import VERSION


def _interrupt(number: int, frame: FrameType | None) -> None:
    raise KeyboardInterrupt(number)


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        """Expected errors are one message and an exit status, without a traceback."""
        previous = signal.signal(signal.SIGTERM, _interrupt)
        try:
            return super().invoke(ctx)
        except InputError as error:
            message, code = f"Error: {error}", 2
        except BrokenPipeError:
            raise
        except OSError as error:
            message, code = f"Error: {error}", 1
        except KeyboardInterrupt as interrupt:
            message = "Stopped. The same command goes on from here."
            code = 128 + (interrupt.args[0] if interrupt.args else signal.SIGINT)
        finally:
            signal.signal(signal.SIGTERM, previous)
        click.echo(message, err=True)
        sys.exit(code)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(VERSION, prog_name="gan-bench")
def main() -> None:
    """Which GAN is better, on which data, at what cost.

    A grid is a YAML file that lists methods, data and seeds. To try one that is shipped:

    \b
        bench run --grid quick.yaml
        bench report results/quick
    """
    # Searching torch's modules for cycles, while they load and again at the end, takes a fifth of a short command.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A label that the terminal's encoding lacks must not end a grid.
        sys.stdout.reconfigure(errors="backslashreplace")
    log = logging.getLogger("bench")
    log.handlers, log.propagate = [logging.StreamHandler()], False
    log.setLevel(logging.INFO)


for command in (
    run,
    status,
    report,
    compare,
    score,
    rescore,
    sample,
    export,
    data,
    fetch,
    clean,
    check,
    doctor,
    list_names,
):
    main.add_command(command)
