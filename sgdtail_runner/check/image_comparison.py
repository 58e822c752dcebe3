"""Whether a committed image is the one that its notebook draws today."""

import io
from hashlib import sha256
from pathlib import Path

import numpy as np
from PIL import Image, ImageFilter

_MAX_LEVEL_DIFFERENCE = 16  # Of 255. Versions of FreeType shade the edge of a letter a little differently.
_MAX_TOTAL_DIFFERENCE = (
    50  # In black pixels: as much as a curve an inch long gains when it is drawn 0.1 pt wider.
)


def compare_png(stored: bytes, fresh: bytes) -> str | None:
    """How two images differ, beyond shifts of one pixel, which rounding can cause."""
    if stored == fresh:
        return None
    try:
        old, new = (Image.open(io.BytesIO(png)).convert("RGB") for png in (stored, fresh))
    except OSError, SyntaxError:
        return "it cannot be read as an image"
    if old.size != new.size:
        return "its size has changed"
    difference = np.asarray(new, np.int16) - np.asarray(old)
    for one, other in [(old, new), (new, old)] if difference.any() else []:
        low, high = (np.asarray(other.filter(ImageFilter.RankFilter(3, rank)), np.int16) for rank in (0, 8))
        for y, x, _ in np.argwhere(
            np.maximum(low - np.asarray(one), np.asarray(one) - high) > _MAX_LEVEL_DIFFERENCE
        )[:1]:
            return f"it differs {x} pixels from the left and {y} from the top"
    return (
        "a width or shade has changed"
        if abs(difference.sum(axis=(0, 1))).max() > 255 * _MAX_TOTAL_DIFFERENCE
        else None
    )


def compare_pdf(stored: Path) -> str | None:
    """A PDF is drawn together with its PNG, which holds its checksum."""
    png = stored.with_suffix(".png")
    checksum = sha256(stored.read_bytes()).hexdigest().encode()
    return None if png.is_file() and checksum in png.read_bytes() else f"it was not drawn with {png.name}"
