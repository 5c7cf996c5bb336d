from chartlake.tasks.coding.builtin import who_edition
from chartlake.tasks.coding.edition import CodeEntry, Edition, Name, NameSource
from chartlake.tasks.coding.index import load_index
from chartlake.tasks.coding.wording import wording


def test_an_index_from_the_cache_equals_a_new_one(tmp_path, monkeypatch):
    edition = who_edition()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    built = load_index(edition, "zh")
    monkeypatch.setattr("chartlake.tasks.coding.index.index_tables", None)
    loaded = load_index(edition, "zh")
    assert loaded.names == built.names
    assert loaded.words == [wording("zh").read(name.text) for name in built.names]
    assert loaded.search(loaded.query("2型糖尿病不伴并发症"), 20) == built.search(
        built.query("2型糖尿病不伴并发症"), 20
    )


def test_a_changed_site_table_gets_a_new_index(tmp_path, monkeypatch):
    def first_code(code):
        entry = CodeEntry(code, "Fever", code)
        names = [Name(f"Fever without rash, type {number}", entry, NameSource.TITLE) for number in range(1000)]
        return load_index(Edition("site:codes", "", {}, lambda language: names), "en").names[0].entry.code

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert [first_code(code) for code in ("R50", "R51", "R50")] == ["R50", "R51", "R50"]
    assert len(list(tmp_path.rglob("icd-index-*"))) == 2
