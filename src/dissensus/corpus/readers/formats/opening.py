"""From a path to bytes or text: compression, encoding and the limits on size."""

import bz2
import codecs
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
from charset_normalizer import from_bytes

from dissensus.errors import InputError, listing

CHUNK_ROWS = 20_000
MAX_COLUMNS = 2_000
MAX_CELL_CHARACTERS = 1_000_000
MAX_TABLE_BYTES = 2 * 2**30
MAX_DOCUMENT_BYTES = 256 * 2**20  # JSON and xlsx take many times their size to parse

FORMATS = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".txt"), "delimited"),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "json"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    **dict.fromkeys((".xlsx", ".xlsm"), "xlsx"),
}
COMPRESSIONS = (".gz", ".bz2", ".xz", ".zst", ".zip")
_ENCODINGS = ["utf_16", "cp1252"]
_ENCODING_SAMPLE_BYTES = 32 * 2**20
_MOST_CHAOS = 0.5  # other code pages score above this when they are read as cp1252
_NAME_THE_ENCODING = "Save it as UTF-8, or name its encoding, as in --encoding cp1251."


def plain_name(path: Path) -> Path:
    """The file's name without its compression."""
    return Path(path.stem if path.suffix.lower() in COMPRESSIONS else path.name)


def archive_of(path: Path) -> Path | None:
    """Of a path such as export.zip/anna.jsonl."""
    return next((part for part in path.parents if part.suffix.lower() == ".zip" and part.is_file()), None)


def members_of(path: Path) -> list[Path]:
    """The files of a zip archive; none for any other file."""
    if path.suffix.lower() != ".zip":
        return []
    with zipfile.ZipFile(path) as archive:
        return [path / member.filename.lstrip("/") for member in _files_in(archive)]


def format_of(path: Path) -> str:
    inner = plain_name(path)
    if path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path) as archive:
            inner = Path(_member(archive, path).filename)
    if inner.suffix.lower() not in FORMATS:
        raise InputError(
            f"{path}: the name does not end in a known format. Save the file as one of {listing(FORMATS)}, "
            f"plain or compressed as {listing(COMPRESSIONS)}."
        )
    return FORMATS[inner.suffix.lower()]


@contextmanager
def readable(path: Path) -> Iterator[None]:
    """Word the failures of the file system, the unpackers and the decoder."""
    try:
        if path.is_file() and not path.stat().st_size:
            raise InputError(f"{path}: the file is empty. Export it again.")
        yield
    except FileNotFoundError:
        raise InputError(f"{path}: there is no such file. Check the path.") from None
    except UnicodeError as error:
        raise InputError(f"{path}: the text cannot be decoded ({error}). {_NAME_THE_ENCODING}") from None
    except (OSError, EOFError, lzma.LZMAError, zlib.error, zipfile.BadZipFile, pa.ArrowException) as error:
        raise InputError(
            f"{path}: the file cannot be read ({error}). Check that it is complete and that its ending "
            "matches its format, or export it again."
        ) from None


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    suffix = path.suffix.lower()
    if zipped := _zip_file(path):
        with zipfile.ZipFile(zipped) as archive, archive.open(_member(archive, path)) as member:
            yield member
    elif suffix == ".zst":
        with io.BufferedReader(pa.input_stream(path, compression="zstd")) as unpacked:
            yield unpacked
    else:
        openers: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
        with openers.get(suffix, open)(path, "rb") as stream:
            yield stream


@contextmanager
def open_seekable(path: Path, limit: int) -> Iterator[IO[bytes]]:
    """For the formats that keep their table of contents at the end."""
    packed = path.suffix.lower() in COMPRESSIONS or archive_of(path)
    if packed:
        check_unpacked_size(path, limit)
    with open_bytes(path) as stream:
        yield io.BytesIO(stream.read()) if packed else stream


@contextmanager
def open_text(path: Path, encoding: str | None) -> Iterator[IO[str]]:
    """Line ends become \\n, also inside texts, and a byte-order mark is left out."""
    encoding = encoding or _encoding_of(path)
    with open_bytes(path) as stream:
        try:
            text = io.TextIOWrapper(stream, encoding)
        except LookupError:
            raise InputError(f"{path}: '{encoding}' is no known encoding. {_NAME_THE_ENCODING}") from None
        if text.encoding.lower().replace("-", "").replace("_", "") == "utf8":
            text.reconfigure(encoding="utf-8-sig")
        yield text


def check_unpacked_size(path: Path, limit: int) -> None:
    """Before anything is kept in memory. Only a zip file says reliably how much it holds."""
    if zipped := _zip_file(path):
        with zipfile.ZipFile(zipped) as archive:
            size = _member(archive, path).file_size
    elif (size := path.stat().st_size) <= limit and path.suffix.lower() in COMPRESSIONS:
        with open_bytes(path) as stream:
            size = 0
            while size <= limit and (block := stream.read(2**20)):
                size += len(block)
    check_size(path, size, limit)


def check_size(path: Path | str, size: int, limit: int) -> None:
    if size > limit:
        remedy = "Save it as CSV, Parquet or JSON Lines" if limit < MAX_TABLE_BYTES else "Leave out columns"
        raise InputError(
            f"{path}: the content is past the limit of {limit // 2**20:,} MB. {remedy}, or use a sample."
        )


def check_width(path: Path | str, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(
            f"{path}: {columns:,} columns are past the limit of {MAX_COLUMNS:,}. Save one row per vote."
        )


def _encoding_of(path: Path) -> str:
    with open_bytes(path) as stream:
        sample = stream.read(_ENCODING_SAMPLE_BYTES)
    if sample.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf_16"
    if 0 in sample[:2]:  # UTF-16 without its byte-order mark
        return "utf_16_le" if sample[0] else "utf_16_be"
    if _is_utf8(sample, path):  # which is no accident, however odd the text looks
        return "utf_8"
    matches = from_bytes(sample, cp_isolation=_ENCODINGS, threshold=float("inf"), preemptive_behaviour=False)
    plausible = [m.encoding for m in matches if m.encoding != "cp1252" or m.chaos < _MOST_CHAOS]
    if not plausible:
        raise InputError(f"{path}: the text is not UTF-8, UTF-16 or Windows-1252. {_NAME_THE_ENCODING}")
    return min(plausible, key=_ENCODINGS.index)


def _is_utf8(sample: bytes, path: Path) -> bool:
    """One stray byte would make UTF-8 pass for Windows-1252, and garble every accent in the file."""
    try:
        codecs.utf_8_decode(sample, "strict", len(sample) < _ENCODING_SAMPLE_BYTES)
    except UnicodeDecodeError as error:
        text = sample.decode(errors="ignore")
        stray = len(sample) - len(text.encode())
        if len(text) - len(text.encode("ascii", "ignore")) > stray:
            line = sample.count(b"\n", 0, error.start) + 1
            raise InputError(
                f"{path}, line {line}: the file is UTF-8, but a character here is not. Type it again, or "
                "name the encoding with --encoding."
            ) from None
        return False
    return True


def _zip_file(path: Path) -> Path | None:
    return archive_of(path) or (path if path.suffix.lower() == ".zip" else None)


def _files_in(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    return [m for m in archive.infolist() if not (m.is_dir() or m.filename.startswith("__MACOSX/"))]


def _member(archive: zipfile.ZipFile, path: Path) -> zipfile.ZipInfo:
    members = _files_in(archive)
    if outer := archive_of(path):
        members = [member for member in members if outer / member.filename.lstrip("/") == path]
    if len(members) != 1:
        raise InputError(f"{path}: the archive holds {len(members)} files, not one. Unpack it first.")
    if members[0].flag_bits & 1 or members[0].compress_type not in (0, 8, 12, 14):
        raise InputError(f"{path}: the archive has a password or an unusual compression. Unpack it first.")
    return members[0]
