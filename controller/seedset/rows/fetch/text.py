"""A source's text: found, checked against its digest, unpacked and decoded."""

import hashlib
import io
from pathlib import Path
from urllib.parse import urlsplit

from seedset.api.errors import Reason, SeedSetError
from seedset.api.run import Resources
from seedset.api.sources import Source
from seedset.rows import limits
from seedset.rows.faults import SourceError

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def label(source: Source, inline: str) -> str:
    """What messages call the source. A URL goes without its user, password and query."""
    if ref := source.config_map_key_ref:
        return f"ConfigMap {ref.name}, key {ref.key}"
    if ref := source.secret_key_ref:
        return f"Secret {ref.name}, key {ref.key}"
    if source.url is not None:
        try:
            url = urlsplit(source.url)
        except ValueError:
            return inline
        return f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path}" if "@" not in url.path else inline
    return source.file or inline


def file_name(source: Source) -> str:
    """The name whose ending tells the format, in lower case."""
    ref = source.config_map_key_ref or source.secret_key_ref
    name = ref.key if ref else source.file or (source.url or "").partition("#")[0].partition("?")[0]
    return name.lower()


def read_bytes(source: Source, resources: Resources, secret: bool) -> bytes:
    """Return the source's content, unpacked. With `secret`, no message gives its digest."""
    data = _stored_bytes(source, resources)
    if len(data) > limits.MAX_BYTES:
        raise limits.too_large()
    if source.sha256 and (found := hashlib.sha256(data).hexdigest()) != source.sha256:
        # The plain digest of secret content would let it be guessed.
        actual = "" if secret else f": they have {found}"
        raise SourceError(None, f"its bytes do not match sha256{actual}", Reason.SOURCE_UNAVAILABLE)
    return _gunzip(data) if file_name(source).endswith(".gz") else data


def as_text(source: Source, data: bytes) -> str:
    """Return a source's content as text, with line feeds for line ends."""
    text = _decode(data, source.encoding if source.encoding and source.text is None else "utf-8")
    return _with_line_feeds(text.removeprefix("\ufeff"))


def _stored_bytes(source: Source, resources: Resources) -> bytes:
    try:
        if source.config_map_key_ref:
            return resources.config_map(source.config_map_key_ref)
        if source.secret_key_ref:
            return resources.secret(source.secret_key_ref)
    except SeedSetError as error:
        raise SourceError(None, error.message, error.reason) from None
    if source.file is not None:
        return _read_file(resources.folder / source.file)
    if source.url is not None:
        from seedset.rows.fetch.http import download

        return download(source.url)
    return (source.text or "").encode(errors="surrogatepass")


def _read_file(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return limits.read_bounded(file.read, path.stat().st_size)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise SourceError(None, f"cannot read {path}: {cause}", Reason.SOURCE_UNAVAILABLE) from None


def _gunzip(data: bytes) -> bytes:
    import gzip
    import zlib

    try:
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as file:
            # Seeking unpacks and keeps nothing, so a bomb is measured in constant memory.
            size = file.seek(limits.MAX_BYTES + 1)
            if size > limits.MAX_BYTES:
                raise limits.too_large("once unpacked, the source is")
            file.seek(0)
            return file.read(size)
    except (OSError, EOFError, zlib.error):
        raise SourceError(None, "the name ends in .gz, but the content is not gzip, or is cut short") from None


def _decode(data: bytes, encoding: str) -> str:
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        if data.startswith(_WORKBOOKS):
            cause = "this is a spreadsheet's own file, or a zip archive: save the rows as CSV, or use seedset import"
            raise SourceError(None, cause) from None
        before = _with_line_feeds(data[: error.start].decode(encoding, "replace"))
        cause = f"the bytes are not {encoding} text: set encoding (such as cp1252 or utf-16), or save the file as UTF-8"
        raise SourceError(before.count("\n") + 1, cause) from None
    except (LookupError, ValueError):
        raise SourceError(None, f"encoding {encoding} is not a known text encoding", Reason.INVALID_SPEC) from None


def _with_line_feeds(text: str) -> str:
    """Line ends inside values change too, since git and editors convert those with the rest."""
    if "\r" not in text:
        return text
    if "\n" not in text:
        return text.replace("\r", "\n")
    return text.replace("\r\n", "\n")
