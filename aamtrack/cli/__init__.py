"""The command line. Each command is a module that imports its heavy libraries only when it runs."""

import atexit
import logging
import os
import sys
import threading
from contextlib import suppress
from importlib import import_module
from typing import Annotated

import typer

from aamtrack.batch.interrupts import INTERRUPTED, is_interrupt, stop_as_on_ctrl_c
from aamtrack.cli import options, streams
from aamtrack.errors import AamtrackError, SettingError
from aamtrack.version import VERSION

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
        print(f"aamtrack {VERSION}")
        raise typer.Exit


@app.callback(context_settings={"help_option_names": ["-h", "--help"]})
def _root(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Track faces, and other objects, with Active Appearance Models."""
    context.with_resource(options.until_exit)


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
    code = 1
    atexit.register(lambda: _leave(code))  # the first to register is the last to run
    code = _run(log)
    if code and threading.active_count() > 1:  # the outputs are closed: do not wait for a scan or a fit under way
        os._exit(code)
    sys.exit(code)


def _leave(code: int) -> None:
    """End without freeing every object of every library."""
    with suppress(OSError, ValueError):
        sys.stdout.flush()
    os._exit(code)


def _run(log: logging.Logger) -> int:
    try:
        with streams.flushing_stdout():
            app(prog_name="aamtrack")
    except SystemExit as ended:
        return int(ended.code or 0)
    except (KeyboardInterrupt, SystemError) as error:
        if not is_interrupt(error):
            raise
        return INTERRUPTED
    except SettingError as error:
        log.error("%s", error.of_option())
    except AamtrackError as error:
        log.error("%s", error)
    except OSError as error:
        log.error("%s", f"{error.filename}: {error.strerror}" if error.filename else error)
    except MemoryError:
        log.error("out of memory")
    return 1
