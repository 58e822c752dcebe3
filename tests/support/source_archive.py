"""The working tree as a ZIP download. Unpacked, it has no git and no execute bits."""

import subprocess
import zipfile

from sgdtail_runner.installation import CHECKOUT


def write_source_archive(path):
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    with zipfile.ZipFile(path, "w") as archive:
        for name in subprocess.check_output(listing, cwd=CHECKOUT, text=True).split("\0"):
            if (CHECKOUT / name).is_file():
                archive.write(CHECKOUT / name, name)
    return path
