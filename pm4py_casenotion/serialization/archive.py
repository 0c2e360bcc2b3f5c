"""Read and write model files: zip archives of a JSON manifest and ``.npy`` arrays, no pickles."""

import hashlib
import io
import json
import math
import os
import tokenize
import zipfile
import zlib
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pm4py_casenotion import __version__
from pm4py_casenotion.core.errors import CaseNotionError
from pm4py_casenotion.io.atomic import write_atomically
from pm4py_casenotion.io.compression import (
    read_zip_member,
    validate_decompressed_size,
    wrap_read_errors,
)
from pm4py_casenotion.serialization.codec import (
    NUMERIC_DTYPE_KINDS,
    count_columns,
    decode_value,
    encode_value,
    is_record,
)
from pm4py_casenotion.serialization.migrations.manifest import migrate_v1_to_v2
from pm4py_casenotion.serialization.migrations.records import Json

FORMAT = "pm4py_casenotion model"
FORMAT_VERSION = 2
MAX_MODEL_BYTES = 2 << 30
MAX_MANIFEST_BYTES = 256 << 20
MAX_MANIFEST_VALUES = 10_000_000
MAX_COLUMNS = 50_000
_MANIFEST_NAME = "manifest.json"
_CORRUPTION_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    tokenize.TokenError,
    SyntaxError,
    ArithmeticError,
    AttributeError,
    EOFError,
    LookupError,
    RuntimeError,
    TypeError,
    ValueError,
)


def write_model(model: object, path: str | os.PathLike[str]) -> None:
    """Write a model to a file, replacing any existing file atomically.

    :param model: the result of any ``discover_`` function.
    :param path: the file to write.
    """
    if not is_record(model):
        raise CaseNotionError(
            f"model must be the result of a discover_ function, got {type(model).__name__}. "
            "To store a log, use write_log."
        )
    arrays: list[NDArray[Any]] = []
    encoded_model = encode_value(model, arrays)
    array_members = {f"{index}.npy": _serialize_array(array) for index, array in enumerate(arrays)}
    manifest = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "written_by": __version__,
        "sha256": compute_checksum(encoded_model, array_members),
        "model": encoded_model,
    }
    manifest_json = json.dumps(manifest, allow_nan=False).encode()
    members = {_MANIFEST_NAME: manifest_json, **array_members}
    _check_member_sizes(len(manifest_json), map(len, members.values()))
    _check_json_value_count(manifest_json)
    _check_limit(count_columns(encoded_model), MAX_COLUMNS, "columns")
    with write_atomically(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, content in members.items():
            # A default ZipInfo has a fixed date, so equal models give identical files.
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)


def read_model(path: str | os.PathLike[str]) -> Any:
    """Read the model that ``write_model`` of this or an earlier release wrote to ``path``."""
    with wrap_read_errors(path) as model_path:
        try:
            with zipfile.ZipFile(model_path) as archive:
                return _read_archive(archive, model_path.stat().st_size)
        except CaseNotionError:
            raise
        except _CORRUPTION_ERRORS as error:
            raise CaseNotionError(
                f"The file is not a model file, or is damaged ({error!s:.200}). Write the model "
                "again with write_model."
            ) from error


def resolve_model[Model](model: object, model_class: type[Model], discover_name: str) -> Model:
    """Return ``model``, read from its file if it is a path, as an instance of ``model_class``.

    :param discover_name: the function that returns ``model_class``, for the error message.
    """
    if isinstance(model, str | os.PathLike):
        model = read_model(model)
    if not isinstance(model, model_class):
        raise CaseNotionError(f"model must come from {discover_name}, got {type(model).__name__}.")
    return model


def compute_checksum(encoded_model: Json, array_members: Mapping[str, bytes]) -> str:
    """Return the SHA-256 digest of ``encoded_model`` and the content of ``array_members``.

    It detects edits, since a model has too many invariants to validate one by one.
    """
    digest = hashlib.sha256(json.dumps(encoded_model).encode())
    for name in sorted(array_members):
        digest.update(array_members[name])
    return digest.hexdigest()


def _read_archive(archive: zipfile.ZipFile, compressed_size: int) -> Any:
    member_sizes = [member.file_size for member in archive.infolist()]
    _check_member_sizes(archive.getinfo(_MANIFEST_NAME).file_size, member_sizes)
    validate_decompressed_size(sum(member_sizes), compressed_size)
    manifest_json = read_zip_member(archive, _MANIFEST_NAME)
    _check_json_value_count(manifest_json)
    manifest = json.loads(manifest_json)
    if manifest["format"] != FORMAT:
        raise ValueError(f"format must be {FORMAT!r}, got {manifest['format']!r}")
    if (version := manifest["format_version"]) > FORMAT_VERSION:
        raise CaseNotionError(
            f"The file has format version {version}, and this release reads versions up to "
            f"{FORMAT_VERSION}. Upgrade pm4py_casenotion."
        )
    encoded_model = manifest["model"]
    _check_limit(count_columns(encoded_model), MAX_COLUMNS, "columns")
    array_names = {name for name in archive.namelist() if name.endswith(".npy")}
    array_members = {name: read_zip_member(archive, name) for name in array_names}
    if compute_checksum(encoded_model, array_members) != manifest["sha256"]:
        raise ValueError("checksum mismatch: the content changed after it was written")
    if version == 1:
        encoded_model = migrate_v1_to_v2(encoded_model)
    # pop() allows one reference to each array; repeated references would bypass the size limit.
    model = decode_value(
        encoded_model, lambda index: _parse_array(array_members.pop(f"{index}.npy"))
    )
    if not is_record(model):
        raise ValueError(f"expected a model, got {type(model).__name__}")
    return model


def _check_member_sizes(manifest_size: int, member_sizes: Iterable[int]) -> None:
    _check_limit(sum(member_sizes), MAX_MODEL_BYTES, "uncompressed bytes")
    _check_limit(manifest_size, MAX_MANIFEST_BYTES, "bytes of JSON")


def _check_json_value_count(manifest_json: bytes) -> None:
    # Counted before parsing, because a few bytes of JSON take about a hundred in memory.
    value_count = sum(map(manifest_json.count, (b",", b"[", b"{")))
    _check_limit(value_count, MAX_MANIFEST_VALUES, "JSON values")


def _check_limit(amount: int, limit: int, unit: str) -> None:
    if amount > limit:
        raise CaseNotionError(
            f"The model has {amount:,} {unit}, which exceeds the limit of {limit:,} for a file."
        )


def _serialize_array(array: NDArray[Any]) -> bytes:
    buffer = io.BytesIO()
    np.lib.format.write_array(buffer, np.asarray(array, order="C"), (1, 0), allow_pickle=False)
    return buffer.getvalue()


def _parse_array(content: bytes) -> NDArray[Any]:
    # np.load would allocate the shape in the header before it reads any data.
    buffer = io.BytesIO(content)
    np.lib.format.read_magic(buffer)
    shape, _, dtype = np.lib.format.read_array_header_1_0(buffer)
    if dtype.kind not in NUMERIC_DTYPE_KINDS:
        raise ValueError(f"array dtype must be numeric, got {dtype}")
    return np.frombuffer(content, dtype, math.prod(shape), buffer.tell()).reshape(shape).copy()
