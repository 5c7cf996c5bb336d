import json

import pytest

from samples import write_lines
from tests.support import commands
from tests.support.lakes import assert_changes_lead_to_documents, by_name, put, read, record


@pytest.fixture
def filled(source, lake, ingest):
    put(source, "ward/good.pdf", record("zebra"))
    put(source, "ward/\x1b[2Jempty.pdf", b"")
    put(source, "one/twin.pdf", record("twin"))
    put(source, "two/twin.pdf", record("twin"))
    ingest(source, lake)
    return lake


def test_status_names_failures_and_their_remedy_without_heavy_imports(filled):
    done = commands.run("status", filled, PYTHONPROFILEIMPORTTIME=1)
    assert all(words in done.stdout for words in ("4 documents", "empty.pdf", "Scan or upload it again"))
    assert "\x1b" not in done.stdout
    assert not any(f" {library}\n" in done.stderr for library in ("prefect", "torch", "great_expectations"))
    assert json.loads(commands.run("status", filled, "--json").stdout)["statuses"]["failed"] == 1


def test_show_and_forget_take_an_id_a_path_or_a_name(filled, source):
    document_id = by_name(filled, "document_id")["good.pdf"]
    shown = {
        commands.run("show", filled, name).stdout for name in (document_id[:8], source / "ward/good.pdf", "good.pdf")
    }
    assert len(shown) == 1
    assert "zebra" in shown.pop()

    unclear = commands.run("forget", filled, "twin.pdf")
    assert (unclear.returncode, "2 documents match" in unclear.stderr) == (2, True)
    assert "remain under other names: 1" in commands.run("forget", filled, "one/twin.pdf").stdout
    assert [commands.run("forget", filled, document_id).returncode for _ in range(2)] == [0, 0]
    assert len(read(filled, "documents")) == 2
    assert commands.run("show", filled, "good.pdf").returncode == 1
    assert_changes_lead_to_documents(filled)


def test_a_quarantined_document_has_no_chunks_until_it_is_released(source, lake, ingest):
    source.mkdir()
    pages = [["Discharge Summary", f"MRN: {number}", "The patient recovered well."] for number in (40000123, 57300981)]
    write_lines(source / "mixed.pdf", [*pages[0], *pages[1][1:]])
    assert ingest(source, lake).error_codes == {"mixed_patients": 1}
    assert (by_name(lake), len(read(lake, "chunks"))) == ({"mixed.pdf": "quarantined"}, 0)
    assert "1 quarantined" in ingest(source, lake).as_text()
    assert "released: 0" in commands.run("release", lake, "--held").stdout

    assert "released: 1" in commands.run("release", lake).stdout
    assert by_name(lake) == {"mixed.pdf": "landed"}
    assert set(read(lake, "chunks").version) == set(read(lake, "documents").version)
    assert len(read(lake, "changes")) == 2
    assert_changes_lead_to_documents(lake)


def test_code_answers_every_line():
    done = commands.run("code", "--icd-edition", "WHO", stdin="\ufeffEssential hypertension\r\n\n2型糖尿病\n")
    answers = [json.loads(line) for line in done.stdout.splitlines()]
    assert [answer["text"] for answer in answers] == ["Essential hypertension", "", "2型糖尿病"]
    assert [[code["code"][:3] for code in answer["codes"]] for answer in answers] == [["I10"], [], ["E11"]]
    assert set(answers[0]["codes"][0]) >= {"code", "title", "confidence", "status"}
