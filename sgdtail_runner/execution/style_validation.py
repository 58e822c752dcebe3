"""Validation of the argument of `sgdtail run --style`."""

import io
import logging
from logging.handlers import BufferingHandler
from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure

from sgdtail_helpers.notebook.figures.style import STYLE_DIRECTORY, read_style
from sgdtail_helpers.validation import InputError


def validate_style(name: str) -> Path:
    """The path of the style `name`, a file or a built-in style. Matplotlib only logs most errors in one."""
    path = Path(name) if Path(name).is_file() else STYLE_DIRECTORY / f"{name}.mplstyle"
    if not path.is_file():
        raise InputError(
            f"there is no style file {name}; the style that comes with sgdtail is called journal"
        )
    log_handler = BufferingHandler(capacity=10**6)
    logger = logging.getLogger("matplotlib")
    logger.addHandler(log_handler)
    try:
        _draw_test_figure(path)
    except UnicodeError:
        raise InputError(f"save {path} as UTF-8") from None
    except Exception as error:  # Each format fails in its own way without LaTeX, for example.
        raise InputError(f"Matplotlib cannot draw with {path}: {_get_first_line(str(error))}") from None
    finally:
        logger.removeHandler(log_handler)
    if log_handler.buffer:
        message = _get_first_line(log_handler.buffer[0].getMessage())
        if "\N{BYTE ORDER MARK}" in message:
            message = "save it as UTF-8 without a byte order mark (BOM)"
        raise InputError(f"Matplotlib cannot use {path}: {message}")
    return path.resolve()


def _draw_test_figure(path: Path) -> None:
    with mpl.rc_context():
        mpl.rcdefaults()
        mpl.rcParams.update(read_style(path))
        fig = Figure()
        fig.add_subplot(title=r"Trial, $\nu$ = 3")
        for suffix in dict.fromkeys(["png", "pdf", mpl.rcParams["savefig.format"]]):
            fig.savefig(io.BytesIO(), format=suffix)


def _get_first_line(message: str) -> str:
    return message.strip().partition("\n")[0]
