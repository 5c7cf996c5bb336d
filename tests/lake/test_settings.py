import re

import pytest

from chartlake.errors import SettingsError
from chartlake.settings import Settings
from chartlake.settings.loading import load_settings


@pytest.fixture
def config(tmp_path):
    def write(text, encoding="utf-8"):
        (tmp_path / "settings.toml").write_bytes(text.encode(encoding))
        return tmp_path / "settings.toml"

    return write


def test_flags_win_over_variables_and_variables_over_the_file(config, monkeypatch):
    file = config("workers = 1\nchunk_tokens = 100\nmax_pages = 10")
    monkeypatch.setenv("CHARTLAKE_WORKERS", "2")
    monkeypatch.setenv("CHARTLAKE_CHUNK_TOKENS", "200")
    settings = load_settings(file, workers=3, max_pages=None)
    assert (settings.workers, settings.chunk_tokens, settings.max_pages) == (3, 200, 10)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "gbk", "utf-16"])
def test_a_file_as_people_save_it(config, tmp_path, encoding):
    text = '# 设置\r\nICD-Table = "编码.csv"\r\nicd_edition\u3000= "WHO"\r\nmax_file_bytes = "1 MiB"\r\n'
    settings = load_settings(config(text, encoding))
    assert (settings.icd_table, settings.icd_edition, settings.max_file_bytes) == (tmp_path / "编码.csv", "who", 2**20)


@pytest.mark.parametrize(
    ("value", "passwords"), [("1234", ["1234"]), (" a b ", [" a b ", "a b"]), ('["a", "b"]', ["a", "b"])]
)
def test_passwords_from_a_variable(monkeypatch, value, passwords):
    monkeypatch.setenv("CHARTLAKE_PDF_PASSWORDS", value)
    assert [password.get_secret_value() for password in load_settings().pdf_passwords] == passwords


def test_a_password_of_digits_needs_no_quotes(config):
    settings = load_settings(config("pdf_passwords = 123456\nvlm_server_key = 789\nvlm_revision = 2024"))
    secrets = [secret.get_secret_value() for secret in (*settings.pdf_passwords, settings.vlm_server_key)]
    assert (secrets, settings.vlm_revision) == (["123456", "789"], "2024")


@pytest.mark.parametrize("value", ["zebra", -1, 0.5, True, ["zebra"], [[1]], {"zebra": [1]}])
def test_no_error_names_a_python_type_or_quotes_the_value(value):
    messages = []
    for name in Settings.model_fields:
        try:
            load_settings(**{name: value})
        except SettingsError as error:
            messages.append(str(error))
    jargon = r"zebra|Input |String |Value error|tuple|dictionary|<class|byte string|\^"
    assert messages and [message for message in messages if re.search(jargon, message)] == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("pdf_passwords = 1234.50", "in quotes"),
        ("wrokers = 2", "Did you mean workers"),
        ("[chartlake]\nworkers = 2", "no section"),
        ("workers = 0", r"workers \(from .*settings.toml\) is wrong: give a number above 0"),
        ("workers = 1\nWorkers = 2", "twice"),
        ("engine = ppocr", "line 1"),
    ],
)
def test_a_wrong_file_is_explained(config, text, message):
    with pytest.raises(SettingsError, match=message):
        load_settings(config(text))


def test_a_misspelt_variable_is_an_error_and_a_foreign_one_a_warning(monkeypatch, caplog):
    monkeypatch.setenv("CHARTLAKE_SERVICE_HOST", "10.0.0.1")
    load_settings()
    assert "CHARTLAKE_SERVICE_HOST is no setting" in caplog.text
    monkeypatch.setenv("CHARTLAKE_WORKER", "2")
    with pytest.raises(SettingsError, match="Did you mean workers"):
        load_settings()
