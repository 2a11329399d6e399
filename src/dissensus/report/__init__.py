"""Tables, figures and the page."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dissensus.results import StudyResults


def write_report(results: "StudyResults", folder: Path) -> Path:
    """Write a study's tables, figures and page into `folder`, and return the page."""
    from dissensus.report.writing import write  # loads matplotlib and SciPy, which takes a second

    return write(results, folder)
