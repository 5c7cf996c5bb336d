"""What a new user gets wrong, and what the commands say then."""

import pytest

from chartlake.errors import SettingsError
from chartlake.runs.request import Request
from chartlake.settings import Settings
from chartlake.storage import open_store
from chartlake.tasks.landing.creation import create_lake
from tests.handover.chart import command
from tests.support.lakes import put


def open_places(source, lake):
    return Request(source=str(source), lake=str(lake), settings=Settings()).open_places()


def test_swapped_arguments_make_no_lake_among_the_scans(place):
    scans, empty, lake = place(), place(), place()
    put(scans, "ward/病历 1.PDF", b"%PDF")
    create_lake(open_store(lake))
    for source in (empty, lake):
        with pytest.raises(SettingsError, match="swapped"):
            open_places(source, scans)
    assert open_places(scans, empty) and open_places(scans, lake) and open_places(empty, place())
    assert open_places(f"{scans}/ward", scans)


def test_an_empty_source_points_to_no_tables(source, lake, ingest):
    source.mkdir()
    assert ingest(source, lake).as_text().endswith("the source holds no documents. Check its address.")


@pytest.mark.parametrize("name", ["convert", "report"])
@pytest.mark.parametrize("out", ["a.xlsx", "b.PDF"])
def test_text_is_not_written_under_another_formats_name(name, out, tmp_path):
    with pytest.raises(SettingsError, match="End --out in"):
        command(name, tmp_path / "input", "--out", tmp_path / out)
