"""CMS's own files of ICD-10-CM as `icd_table`."""

import zipfile

import pytest

from chartlake.errors import SettingsError
from chartlake.settings.coding import CodingSettings
from chartlake.tasks.coding.editions import Editions
from tests.coding.support import code_one, coder

# A made-up release: it divides I10, adds U99.1 and lacks J45.909.
RELEASE = [
    ("A00", 0, "Cholera"),
    ("A000", 1, "Cholera due to Vibrio cholerae 01, biovar cholerae"),
    ("E11", 0, "Type 2 diabetes mellitus"),
    ("E119", 1, "Type 2 diabetes mellitus without complications"),
    ("I10", 0, "Essential (primary) hypertension"),
    ("I109", 1, "Essential (primary) hypertension, unspecified"),
    ("U991", 1, "Stellar fever with a title that is much too long for the short column of the order file"),
]
ORDER = "".join(f"{n:05} {key:7} {flag} {title:60.60} {title}\r\n" for n, (key, flag, title) in enumerate(RELEASE, 1))
CODES = "".join(f"{key:7} {title}\r\n" for key, flag, title in RELEASE if flag)


def saved(folder, name, text):
    (folder / name).write_bytes(text.encode())
    return folder / name


def archived(folder, **members):
    with zipfile.ZipFile(folder / "descriptions.zip", "w") as archive:
        for name, text in members.items():
            archive.writestr(f"Code Descriptions/{name}.txt", text)
    return folder / "descriptions.zip"


@pytest.fixture(scope="module")
def later(tmp_path_factory):
    return coder(icd_table=saved(tmp_path_factory.mktemp("cms"), "icd10cm_order_2027.txt", ORDER))


@pytest.mark.parametrize(
    "save",
    [
        lambda folder: saved(folder, "icd10cm-order-2027.txt", ORDER),
        lambda folder: saved(folder, "icd10cm_codes_2027.txt", CODES),
        lambda folder: saved(folder, "renamed.txt", "\ufeff" + CODES.replace("\r\n", "\n")),
        lambda folder: archived(folder, icd10cm_order_addenda_2027="Add: 1", icd10cm_order_2027=ORDER),
    ],
)
def test_each_of_the_files_gives_the_release(save, tmp_path):
    release = Editions(CodingSettings(icd_table=save(tmp_path))).main_edition("en")
    complete = {key: entry.title for key, entry in release.entries.items() if entry.is_complete}
    assert (release.name, complete) == ("cm", {key: title for key, flag, title in RELEASE if flag})
    assert not release.entries["I10"].is_complete


def test_a_code_that_is_new_in_the_release_is_accepted(later):
    row = code_one(later, "Essential hypertension", "I10.9")
    assert (row.code, row.edition, row.status) == ("I10.9", "cm", "accepted")


def test_a_phrase_is_matched_to_the_codes_of_the_release(later):
    assert code_one(later, RELEASE[-1][2]).code == "U99.1"
    assert code_one(later, "Essential hypertension").code == "I10.9"
    assert code_one(coder(icd_edition="cm"), "Essential hypertension").code == "I10"


def test_chinese_diagnoses_keep_their_edition(later):
    assert code_one(later, "高血压", "I10.x00").edition == "who"


def test_the_reason_for_an_unknown_code_names_the_release(later, built_in):
    assert code_one(later, "Asthma", "J45.909").reasons[0] == "The printed code does not exist in ICD-10-CM FY2027."
    reason = code_one(built_in, "Essential hypertension", "I10.9").reasons[0]
    assert "WHO ICD-10 of 2019 or ICD-10-CM of April 2026" in reason and "icd_table" in reason


@pytest.mark.parametrize(
    ("save", "message"),
    [
        (lambda folder: saved(folder, "icd10cm_order_2027.txt", ORDER + "0000"), "line 8"),
        (lambda folder: saved(folder, "icd10cm_order_addenda_2027.txt", "Add: 1 A000"), "is no list"),
        (lambda folder: archived(folder, icd10cm_tabular_2027="<xml/>"), "holds no icd10cm_order"),
    ],
)
def test_a_wrong_file_is_refused_with_a_remedy(save, message, tmp_path):
    with pytest.raises(SettingsError, match=message):
        coder(icd_table=save(tmp_path))
