"""The `sgdtail` command. Slow imports are lazy, so that each subcommand loads only what it uses."""

import argparse
import io
import signal
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from sgdtail_helpers.validation import InputError

from .execution import discovery, jobs
from .installation import get_version
lazy from . import commands
lazy from .execution.style_validation import validate_style
lazy from .steps_command import format_steps_report


class _VersionAction(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> NoReturn:
        print(f"sgdtail {get_version()}")
        parser.exit()


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")


def _build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="sgdtail",
        description="Replicate Lou, Zhu and Wu (JMLR 2022) on the tails of averaged SGD.",
        epilog="Exit status: 0 for success, 1 for a failed claim or notebook, 2 for bad input. "
        "Set SGDTAIL_WORKERS to choose how many notebooks run at once.",
    )
    parser.add_argument("--version", action=_VersionAction, nargs=0, help="show the version and commit")
    parser.set_defaults(p=[], f=[])
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def add_command(name: str, text: str, takes_names: bool = True) -> argparse.ArgumentParser:
        subparser = subparsers.add_parser(name, help=text, description=text)
        if takes_names:
            subparser.add_argument(
                "names", nargs="*", metavar="NAME", help="a prefix such as figure2 (default: all)"
            )
        return subparser

    add_command("list", "show the notebooks and their parameters")
    run = add_command("run", "run notebooks, by name or by path, and write their figures and a report")
    run.add_argument(
        "-p",
        nargs=2,
        type=str.strip,
        action="append",
        default=[],
        metavar=("NAME", "VALUE"),
        help="set a parameter",
    )
    run.add_argument(
        "-f", type=Path, action="append", default=[], metavar="FILE", help="read parameters from YAML"
    )
    run.add_argument("--out", type=Path, default=Path("build"), metavar="DIR", help="default: build")
    run.add_argument("--style", metavar="FILE", help="a Matplotlib style to apply over ours, or journal")
    add_command("check", "check that the committed notebooks, figures and verdicts still replicate")
    add_command("refresh", "rerun at the defaults and rewrite the committed notebooks, figures and verdicts")
    copy = add_command(
        "copy", "copy the notebooks to a directory for editing, overwriting nothing", takes_names=False
    )
    copy.add_argument("directory", type=Path)
    steps = add_command(
        "steps", "find how many steps of averaged SGD a mean or a regression needs", takes_names=False
    )
    steps.add_argument("--tolerance", type=float, required=True, help="the largest acceptable error")
    steps.add_argument(
        "--delta", type=float, required=True, help="the acceptable probability of a larger error"
    )
    steps.add_argument("--eta0", type=float, default=0.1, help="first step size (default: 0.1)")
    steps.add_argument("--alpha", type=float, default=0.55, help="decay of the step size (default: 0.55)")
    steps.add_argument("--json", action="store_true", help="print JSON")
    mean = steps.add_argument_group("to estimate a mean")
    mean.add_argument("--nu", type=float, help="degrees of freedom of the t noise (default: 3)")
    mean.add_argument("--scale", type=float, help="factor on the t noise (default: 1)")
    mean.add_argument("--start", type=float, help="theta_0 - theta* (default: 0)")
    regression = steps.add_argument_group("for a regression on your own table")
    regression.add_argument("--data", type=Path, metavar="FILE", help="a CSV file with a header line")
    regression.add_argument("--response", metavar="NAME", help="the column to predict")
    regression.add_argument(
        "--regressors", nargs="+", metavar="NAME", help="the tolerance is for the coefficient of the first"
    )
    regression.add_argument(
        "--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark (default: .)"
    )
    return parser


def _dispatch(args: argparse.Namespace) -> int:
    if args.command == "list":
        discovery.list_notebooks(args.names)
    elif args.command == "copy":
        discovery.copy_notebooks(args.directory)
    elif args.command == "steps":
        print(format_steps_report(args))
    else:
        overrides = {}
        for path in args.f:
            overrides.update(jobs.read_parameter_file(path))
        planned_jobs = jobs.plan_jobs(discovery.find_notebooks(args.names), overrides | dict(args.p))
        if args.command == "run":
            style = None if args.style is None else validate_style(args.style)
            return commands.run_notebooks(planned_jobs, args.out, style)
        command = commands.check_notebooks if args.command == "check" else commands.refresh_notebooks
        return command(planned_jobs)
    return 0


def main(argv: Sequence[str] | None = None) -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):  # A legacy encoding lacks most characters.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return _dispatch(_build_parser().parse_args(argv))
    except BrokenPipeError:
        return 141
    except (InputError, OSError) as error:
        print(f"sgdtail: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("sgdtail: interrupted; the output directory is unchanged", file=sys.stderr)
        return 130
