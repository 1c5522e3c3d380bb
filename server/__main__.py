"""The command behind `mesa-learners serve`."""

import errno
import os
import socket
from pathlib import Path

import click

from batch.cli import load_plugins

LOOPBACK = "127.0.0.1"


@click.command()
@click.argument("results", required=False, type=click.Path(True, file_okay=False, path_type=Path))
@click.option(
    "--port",
    default=8765,
    show_default=True,
    type=click.IntRange(0, 65535),
    help="The port to listen on; 0 takes a free one.",
)
@click.option(
    "--plugin",
    "plugins",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A Python file that registers more games or types.",
)
def main(results: Path | None, port: int, plugins: tuple[Path, ...]) -> None:
    """Serve the web page on this machine, with the RESULTS folder open on the Compare page."""
    with _listen(port) as listener:
        try:
            load_plugins(plugins)
            # Only now: they take seconds to import, and the app's paths name the plugins' games.
            from server.compare.study import Study
            from server.hosting import serve

            study = Study(results) if results else None
        except (ValueError, OSError) as error:
            raise click.ClickException(str(error)) from None
        serve(listener, study)


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError as error:
        cause = "it is in use" if error.errno == errno.EADDRINUSE else os.strerror(error.errno or 0)
        raise click.ClickException(
            f"Cannot listen on port {port}: {cause}. Choose another with --port."
        ) from None


if __name__ == "__main__":
    main(prog_name="mesa-learners serve")
