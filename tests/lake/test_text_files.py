import io

import pytest

from chartlake.errors import SettingsError
from chartlake.settings import Settings
from chartlake.settings.loading import load_settings
from chartlake.tasks.clinical import load_vocabulary
from chartlake.tasks.coding.editions import Editions
from chartlake.text_files import decode_text, user_lines

LONG = "".join(f"K{number % 90}.{number % 10},Disorder of the bowel\n" for number in range(9000))


@pytest.mark.parametrize("before", ["", "code,title\n", LONG], ids=["alone", "heading", "long"])
@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((text, "cp1252") for text in ("H81.0,Sjögren’s disease", "test,Ferritin,µg/L", "Héparine", "37 °C")),
        *((text, "gbk") for text in ("I10,高血压", 'ward = "内科"', "test,肌酐,Creatinine,μmol/L")),
    ],
)
def test_each_encoding_gives_the_text(before, text, encoding):
    for saved in (encoding, "utf-8", "utf-8-sig", "utf-16"):
        assert decode_text(f"{before}{text}\r\n".encode(saved)) == f"{before}{text}\n", saved


def test_the_setting_overrides_detection(tmp_path):
    (table := tmp_path / "icd.csv").write_text("code,title\nI10,高血壓\n", "big5")
    (terms := tmp_path / "terms.csv").write_text("kind,term,name\ndrug,甲乙錠,Fictional\n", "big5")
    settings = Settings(icd_table=table, vocabulary=terms, text_encoding="big5")
    assert [entry.title for entry in Editions(settings).site.entries.values()] == ["高血壓"]
    assert list(user_lines(io.BytesIO("钾\n".encode("gbk")), "gbk")) == ["钾"]
    with pytest.raises(SettingsError, match="set text_encoding"):
        load_vocabulary(Settings(vocabulary=terms, text_encoding="utf-8"))
    with pytest.raises(SettingsError, match="no known encoding"):
        load_settings(text_encoding="chinese simplified")
