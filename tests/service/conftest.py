import pytest

from samples import write_lines


@pytest.fixture
def scan(tmp_path):
    """Makes a scanned PDF whose pages each name the marker and their number."""

    def write(marker, pages=1):
        lines = [[f"Ward note {marker}", f"Sheet number {number + 1}"] for number in range(pages)]
        return write_lines(tmp_path / f"{marker}.pdf", *lines, quality="clean")

    return write
