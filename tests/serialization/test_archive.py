"""``read_model`` rejects corrupted, edited and oversized files with a specific message."""

import copy
import io
import json
import random
import zipfile

import numpy as np
import pytest

import pm4py_casenotion as cn
from pm4py_casenotion.serialization import archive
from tests.model_files.fixtures import FIXTURE_DIRECTORY

MODEL_PATHS = sorted(FIXTURE_DIRECTORY.glob("*/*.zip"))
CASE_MODEL_PATH = FIXTURE_DIRECTORY / "v1" / "cases.zip"
INVALID_VALUES = [
    *(None, True, -1, 10**30, 1e308, "", "x", [], [[]], {}, {"type": "x"}),
    *({"type": "range", "length": length} for length in (-1, 10**7, 10**12)),
    {"type": "array", "number": 0},
    {"type": "float", "text": "nan"},
    {"type": "tuple", "items": {"type": "range", "length": 10**7}},
    {"type": "record", "name": "journeys.census", "fields": {}},
]
NPY_HEADER_BYTES = 128


class EditableModel:
    """The manifest and array members of a model file."""

    def __init__(self, path):
        with zipfile.ZipFile(path) as file:
            self.arrays = {name: file.read(name) for name in file.namelist()}
        self.manifest = json.loads(self.arrays.pop("manifest.json"))
        self.fields = self.manifest["model"]["fields"]

    def compute_checksum(self):
        return archive.compute_checksum(self.manifest["model"], self.arrays)

    def write_file(self, directory, update_checksum=True):
        manifest = self.manifest | ({"sha256": self.compute_checksum()} if update_checksum else {})
        with zipfile.ZipFile(directory / "model.zip", "w") as file:
            for name, content in {"manifest.json": json.dumps(manifest), **self.arrays}.items():
                file.writestr(name, content)
        return directory / "model.zip"

    def mutate_randomly(self, rng):
        """Delete or replace one JSON value, or overwrite one byte of an array header."""
        slots = list(iterate_slots(self.manifest["model"]))
        (container, key), (source_container, source_key) = rng.sample(slots, 2)
        match rng.choices(["delete", "corrupt", "copy", "replace"], [15, 15, 30, 40])[0]:
            case "delete":
                del container[key]
            case "corrupt":
                name = rng.choice(sorted(self.arrays))
                content = bytearray(self.arrays[name])
                content[rng.randrange(NPY_HEADER_BYTES)] = rng.choice(b"09(',-\n\0fO")
                self.arrays[name] = bytes(content)
            case "copy":
                container[key] = copy.deepcopy(source_container[source_key])
            case "replace":
                container[key] = copy.deepcopy(rng.choice(INVALID_VALUES))


def iterate_slots(value):
    """Yield each container and key in a JSON value, up to four per list."""
    for key in list(value) if isinstance(value, dict) else range(min(len(value), 4)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from iterate_slots(value[key])


def format_fixture_id(path):
    return f"{path.parent.name}-{path.stem}"


@pytest.fixture
def model():
    return EditableModel(CASE_MODEL_PATH)


def test_read_model_accepts_unedited_copy(model, tmp_path):
    assert cn.read_model(model.write_file(tmp_path)).variant == "auto"


@pytest.mark.parametrize("path", MODEL_PATHS, ids=format_fixture_id)
def test_read_model_detects_any_edit_by_checksum(path, tmp_path):
    rng, edit_count = random.Random(0), 0
    for _ in range(30):
        (model := EditableModel(path)).mutate_randomly(rng)
        if model.compute_checksum() != model.manifest["sha256"]:
            edit_count += 1
            with pytest.raises(cn.CaseNotionError, match="damaged"):
                cn.read_model(model.write_file(tmp_path, update_checksum=False))
    assert edit_count >= 20


@pytest.mark.parametrize("path", MODEL_PATHS, ids=format_fixture_id)
def test_read_model_raises_only_casenotion_error_for_edit_with_valid_checksum(path, tmp_path):
    # Some edits give another valid model, such as one with a different label.
    rng, expected_type, messages = random.Random(0), type(cn.read_model(path)), []
    for _ in range(30):
        (model := EditableModel(path)).mutate_randomly(rng)
        try:
            assert type(cn.read_model(model.write_file(tmp_path))) is expected_type
        except cn.CaseNotionError as error:
            messages.append(str(error))
    assert messages
    assert all("model.zip" in message for message in messages)


@pytest.mark.parametrize(
    ("field", "value", "message"),
    [
        ("stream_count", "x", "field 'stream_count' of 'cases.model' has invalid type str"),
        ("options", [], "field 'options' of 'cases.model' has invalid type list"),
        ("sizes", 3, "field 'sizes' of 'cases.model' has invalid type int"),
        ("colour", "red", "record 'cases.model' has no field 'colour'"),
        ("sizes", {"type": "matrix"}, "incomplete value of type 'matrix'"),
        ("sizes", {"type": "table", "data": []}, "incomplete value of type 'table'"),
        ("sizes", {"type": "range", "length": 10**12}, "incomplete value of type 'range'"),
        ("sizes", {"type": "index", "levels": [["text", [1], None]], "names": [None]}, "column"),
        ("sizes", {"type": "array", "number": 999}, r"999\.npy"),
        ("sizes", [{"type": "array", "number": 0}] * 2, r"'0\.npy"),
        ("sizes", {"type": "record", "name": "subprocess.Popen", "fields": {}}, "'subprocess'"),
    ],
)
def test_read_model_rejects_invalid_field(model, field, value, message, tmp_path):
    model.fields[field] = value
    with pytest.raises(cn.CaseNotionError, match=f"damaged .*{message}"):
        cn.read_model(model.write_file(tmp_path))


def test_read_model_rejects_missing_field(model, tmp_path):
    del model.fields["stream_count"]
    with pytest.raises(cn.CaseNotionError, match=r"damaged .*missing .*'stream_count'"):
        cn.read_model(model.write_file(tmp_path))


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("format_version", 99, r"format version 99.*Upgrade"),
        ("format", "other", "format must be .*, got 'other'"),
        ("model", [1], "expected a model, got list"),
    ],
)
def test_read_model_rejects_invalid_manifest_entry(model, key, value, message, tmp_path):
    model.manifest[key] = value
    with pytest.raises(cn.CaseNotionError, match=message):
        cn.read_model(model.write_file(tmp_path))


def test_read_model_rejects_pickled_array(model, tmp_path):
    np.save(buffer := io.BytesIO(), np.array([{}], dtype=object))
    model.arrays["0.npy"] = buffer.getvalue()
    with pytest.raises(cn.CaseNotionError, match="dtype must be numeric, got object"):
        cn.read_model(model.write_file(tmp_path))


def test_read_model_rejects_array_shape_larger_than_its_data(model, tmp_path):
    header = {"descr": "<f8", "fortran_order": False, "shape": (10**12,)}
    np.lib.format.write_array_header_1_0(buffer := io.BytesIO(), header)
    model.arrays["0.npy"] = buffer.getvalue()
    with pytest.raises(cn.CaseNotionError, match=r"damaged .*buffer is smaller"):
        cn.read_model(model.write_file(tmp_path))


def test_read_model_enforces_uncompressed_size_limit(monkeypatch):
    monkeypatch.setattr(archive, "MAX_MODEL_BYTES", 1000)
    with pytest.raises(cn.CaseNotionError, match=r"uncompressed bytes.* limit of 1,000"):
        cn.read_model(CASE_MODEL_PATH)


def test_read_model_rejects_file_with_missing_bytes(tmp_path):
    content, rng = CASE_MODEL_PATH.read_bytes(), random.Random(0)
    for _ in range(30):
        start = rng.randrange(len(content) - 50)
        end = start + rng.choice([40, len(content)])
        (tmp_path / "corrupt.zip").write_bytes(content[:start] + content[end:])
        with pytest.raises(cn.CaseNotionError, match=r"corrupt\.zip"):
            cn.read_model(tmp_path / "corrupt.zip")


@pytest.mark.parametrize(
    ("build_json", "compression", "message"),
    [
        (lambda: "[" + "[]," * 6_000_000 + "0]", zipfile.ZIP_DEFLATED, "JSON values"),
        (lambda: "[" + '{"type":"table"},' * 60_000 + "0]", zipfile.ZIP_DEFLATED, "60,000 columns"),
        (lambda: "[" * 100_000, zipfile.ZIP_DEFLATED, "damaged"),
        (lambda: "0", zipfile.ZIP_BZIP2, "compression"),
    ],
)
def test_read_model_limits_resources_for_small_file(build_json, compression, message, tmp_path):
    manifest = f'{{"format": "{archive.FORMAT}", "format_version": 1, "model": {build_json()}}}'
    with zipfile.ZipFile(tmp_path / "model.zip", "w", compression) as file:
        file.writestr("manifest.json", manifest)
    with pytest.raises(cn.CaseNotionError, match=rf"model\.zip.*{message}"):
        cn.read_model(tmp_path / "model.zip")
