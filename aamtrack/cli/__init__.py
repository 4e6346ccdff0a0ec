"""The command line. Each command is a module that imports its heavy libraries only when it runs."""

import logging
import os
import sys
from importlib import import_module
from typing import Annotated

import typer

import aamtrack
from aamtrack.batch.interrupts import INTERRUPTED, stop_as_on_ctrl_c
from aamtrack.cli import options, streams
from aamtrack.errors import AamtrackError

# The module `aamtrack.cli.NAME` holds the function `NAME`. Help lists them in this order.
COMMANDS = [
    "demo",
    "track",
    "live",
    "fit",
    "summary",
    "plot",
    "train",
    "evaluate",
    "inspect",
]

# Plain help, because importing rich would double the time that it takes.
app = typer.Typer(add_completion=False, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"aamtrack {aamtrack.__version__}")
        raise typer.Exit


@app.callback(context_settings={"help_option_names": ["-h", "--help"]})
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Track faces, and other objects, with Active Appearance Models."""


for _name in COMMANDS:
    app.command(_name)(getattr(import_module(f"aamtrack.cli.{_name}"), _name))


def main() -> None:
    """Run a command. A user's error ends as one line on standard error and exit code 1."""
    streams.fill_closed()
    log = logging.getLogger("aamtrack")
    log.handlers, log.propagate = [streams.ToStderr()], False
    log.setLevel(logging.INFO)
    os.environ.setdefault("OPENCV_LOG_LEVEL", "OFF")
    stop_as_on_ctrl_c()
    try:
        with options.until_exit, streams.flushing_stdout():
            app(prog_name="aamtrack")
    except AamtrackError as error:
        log.error("%s", error)
        sys.exit(1)
    except OSError as error:
        log.error("%s", f"{error.filename}: {error.strerror}" if error.filename else error)
        sys.exit(1)
    except MemoryError:
        log.error("out of memory")
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
