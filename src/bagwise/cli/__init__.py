"""The command line. It only parses and prints, and imports heavy modules inside its commands."""

import io
import sys
import warnings
from typing import Annotated

import typer

import bagwise
from bagwise.cli import benchmark, evaluate, explain, fit, inspect, listings, predict, rerank
from bagwise.cli.collector import collecting_seldom
from bagwise.support.errors import BagwiseError
from bagwise.support.signals import exiting_on_signals

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    inspect.inspect,
    evaluate.evaluate,
    benchmark.benchmark,
    fit.fit,
    predict.predict,
    explain.explain,
    rerank.rerank,
    listings.methods,
    listings.datasets,
):
    app.command()(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(bagwise.__version__)
        raise typer.Exit


@app.callback()
def _overview(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    """Multiple-instance learning: learn from labels on bags of rows.

    Try: bagwise evaluate digits
    """


def main(arguments: list[str] | None = None) -> None:
    """Run a command, and tell of a failure in one line."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # as in the files, whatever the locale
    try:
        with collecting_seldom(), exiting_on_signals(), warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: print(
                f"Warning: {message}", file=sys.stderr
            )
            # On Windows, Typer would match patterns such as `--features f*` against file names.
            words = sys.argv[1:] if arguments is None else arguments
            app(words, prog_name="bagwise", windows_expand_args=False, obj=words)
    except BagwiseError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        sys.exit(
            f"Error: {error.filename}: {error.strerror}." if error.filename else f"Error: {error}."
        )
    except MemoryError:
        sys.exit("Error: this needs more memory than the machine has free.")
