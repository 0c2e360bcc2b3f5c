"""Encoding detection of tables, and the configuration files that share it."""

import pytest

import pm4py_casenotion as cn
from pm4py_casenotion.io.config_files import read_key_file, read_toml


def make_csv(labels):
    rows = (f"u{index},{label},2024-03-04 09:00:00\n" for index, label in enumerate(labels))
    return "user,activity,timestamp\n" + "".join(rows)


def read_activities(directory, data, **options):
    (directory / "log.csv").write_bytes(data)
    return cn.read_table(directory / "log.csv", **options)["activity"].tolist()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32"])
@pytest.mark.filterwarnings("error")
def test_unicode_encodings_are_read_without_warning(tmp_path, encoding):
    labels = ["Menü öffnen", "Оплата", "home"]
    assert read_activities(tmp_path, make_csv(labels).encode(encoding)) == labels


@pytest.mark.parametrize("label", ["\x01\x02\x03é", "<meta charset=windows-1251>é", "\x1b[0m+AGE-"])
def test_utf8_labels_do_not_affect_detection(tmp_path, label):
    assert read_activities(tmp_path, make_csv([label]).encode()) == [label]


@pytest.mark.parametrize(
    ("encoding", "labels"),
    [
        ("cp1252", ["Café", "home"]),
        ("cp1252", ["Menü öffnen", "Größe wählen", "5 €"]),
        ("cp1252", ["Añadir al carrito", "Página de inicio"]),
        ("cp1251", ["Заказ создан", "Оплата", "Доставка заказа"]),
        ("cp1253", ["Νέα παραγγελία", "Πληρωμή", "Αποστολή"]),
        ("cp932", ["注文を作成する", "お支払い", "ログイン"]),
    ],
)
def test_code_page_is_detected_and_named_in_warning(tmp_path, encoding, labels):
    with pytest.warns(cn.CaseNotionWarning, match=f"read as {encoding}.*encoding="):
        assert read_activities(tmp_path, make_csv(labels * 5).encode(encoding)) == labels * 5


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.filterwarnings("ignore:The file is not UTF-8")
def test_first_non_ascii_byte_may_be_at_end_of_large_file(tmp_path, encoding):
    data = make_csv(["home"] * 20_000 + ["Café"]).encode(encoding)
    assert read_activities(tmp_path, data)[-1] == "Café"


@pytest.mark.parametrize(
    ("encoding", "labels"),
    [
        ("cp1250", ["Přihlášení uživatele", "Vytvořit"]),
        ("cp1251", ["Оплата"]),
        *(("cp1252", [label]) for label in ("naïve", "à payer", "Créé", "§ 5")),
        ("big5", ["登入系統"]),
    ],
)
@pytest.mark.filterwarnings("ignore:The file is not UTF-8")
def test_rare_labels_determine_code_page(tmp_path, encoding, labels):
    labels = [*["home"] * 200, *labels]
    assert read_activities(tmp_path, make_csv(labels).encode(encoding)) == labels


@pytest.mark.parametrize(
    "data",
    [
        make_csv(["Café"]).encode("utf-8-sig") + b"\xff",
        make_csv(["Café"]).encode("utf-16")[:-1],
    ],
)
def test_undecodable_unicode_file_is_rejected(tmp_path, data):
    with pytest.raises(cn.CaseNotionError, match="encoding="):
        read_activities(tmp_path, data)


@pytest.mark.parametrize("encoding", ["utf-8", "klingon"])
def test_wrong_encoding_option_is_rejected(tmp_path, encoding):
    with pytest.raises(cn.CaseNotionError, match=f"encoding='{encoding}'"):
        read_activities(tmp_path, make_csv(["Café"]).encode("cp1252"), encoding=encoding)


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_read_toml_error_gives_line_and_column_without_content(tmp_path, newline):
    (tmp_path / "recipe.toml").write_bytes(f"a = 1{newline}key = secret{newline}".encode())
    with pytest.raises(cn.CaseNotionError, match=r"not valid TOML.*line 2, column 7") as error:
        read_toml(tmp_path / "recipe.toml")
    assert "secret" not in str(error.value)


def test_read_key_file_warning_does_not_quote_key(tmp_path):
    (tmp_path / "key.txt").write_bytes("sécret\r\n".encode("cp1252"))
    with pytest.warns(cn.CaseNotionWarning, match="cp1252") as records:
        assert read_key_file(tmp_path / "key.txt") == "sécret"
    assert "é" not in str(records[0].message)
