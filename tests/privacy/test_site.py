"""The ids that a site names, and the phrases that it exempts. Every person here is fictional."""

import pytest

from chartlake.errors import SettingsError
from chartlake.settings.loading import load_settings
from tests.privacy.documents import cleaned, content_of


@pytest.mark.parametrize(
    ("site_id", "text", "expected"),
    [
        ("P-1207", "See p1207, P 1207 and P-12078.", "See [ID], [ID] and P-12078."),
        ("0048213", "凭48213取药，血小板48213/uL", "凭[ID]取药，血小板48213/uL"),
        ("ＥＮＣ_77/b", "Filed under enc-77-B.", "Filed under [ID]."),
        ("乐无涯", "嘱乐无涯戒烟。", "嘱[NAME]戒烟。"),
        ("120", "BP 120/80", "BP 120/80"),
        ("20250302", "Seen on 2025-03-02.", "Seen on 2025-03-02."),
    ],
)
def test_a_sites_id_goes_but_values_and_dates_of_care_stay(site_id, text, expected):
    assert cleaned(text, site_ids=[site_id, None]) == expected


def test_an_exempt_phrase_stays_and_its_neighbours_do_not():
    text = "予贝飞达。We spoke to Alder Whitlock and to Monique Rogers."
    assert cleaned(text) == "予[NAME]。We spoke to [NAME] and to [NAME]."
    kept = cleaned(text, exempt_phrases=["貝飛達", "alder  WHITLOCK"])
    assert kept == "予贝飞达。We spoke to Alder Whitlock and to [NAME]."


def test_no_phrase_exempts_the_patients_own_name():
    content = content_of({"patient_name": "Alder Whitlock"})
    assert cleaned("Name: Alder Whitlock", content=content, exempt_phrases=["Whitlock"]) == "Name: [NAME]"


@pytest.mark.parametrize("typed", ["贝飞达,Alder Ward", " Alder Ward； 贝飞达，", '["贝飞达", "Alder Ward"]'])
def test_phrases_as_a_variable(monkeypatch, typed):
    monkeypatch.setenv("CHARTLAKE_EXEMPT_PHRASES", typed)
    assert load_settings().exempt_phrases == ("Alder Ward", "贝飞达")


def test_a_broken_list_is_a_settings_error(monkeypatch):
    monkeypatch.setenv("CHARTLAKE_EXEMPT_PHRASES", '["Alder Ward"')
    with pytest.raises(SettingsError, match="exempt_phrases"):
        load_settings()
