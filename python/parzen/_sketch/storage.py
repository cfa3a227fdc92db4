"""The saved form of a sketch, which docs/pipelines.md describes."""

import json
import os
import secrets
import struct
import zlib
from pathlib import Path

import numpy as np

from .summary import LEAST_CELLS, MOST_BYTES, Summary, fields_per_cell

_MAGIC, _VERSION = b"PRZNSKCH", 1
_START = struct.Struct("<8sI")
# d, exact, has an origin, max_bytes, n, weight exponent, squared weights, cells
_HEADER = struct.Struct("<H??QQqdQ")
_CHECKSUM = struct.Struct("<I")


def save(summary: Summary, path: Path) -> None:
    d, box, origin = summary.d, summary.box, summary.origin
    header = _HEADER.pack(
        d,
        summary.exact,
        origin is not None,
        summary.max_bytes,
        summary.n,
        summary.weight_exponent,
        summary.squares,
        len(summary.cells),
    )
    arrays = [
        np.zeros(d) if origin is None else origin,
        np.zeros(2 * d) if box is None else box,
        summary.cells,
    ]
    body = (
        _START.pack(_MAGIC, _VERSION) + header + b"".join(a.astype("<f8").tobytes() for a in arrays)
    )
    if summary.names:
        body += json.dumps(summary.names).encode()
    # Renaming a finished file leaves either the old one or the new, whatever happens meanwhile.
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    try:
        with partial.open("xb") as file:
            file.write(body + _CHECKSUM.pack(zlib.crc32(body)))
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _is_sound(summary: Summary) -> bool:
    cells, d, box = summary.cells, summary.d, summary.box
    if summary.capacity < max(LEAST_CELLS, len(cells)) or abs(summary.weight_exponent) > 2200:
        return False
    if summary.max_bytes > MOST_BYTES:
        return False
    if box is None:
        return not len(cells)
    deviations, shapes = cells[:, 2 + d : 2 + 2 * d], cells[:, 2 + 2 * d :]
    return bool(
        len(cells)
        and 0 < summary.squares < np.inf
        and ((cells[:, :2] > 0) & (cells[:, :2] < 1e100)).all()
        and (box[0] <= box[1]).all()
        and (deviations >= 0).all()
        and (abs(shapes) <= (1e100 if d == 1 else 1)).all()
    )


def _names_in(text: bytes, d: int) -> tuple[str, ...] | None:
    try:
        names = json.loads(text)
    except ValueError, RecursionError:
        return None
    is_sound = type(names) is list and list(map(type, names)) == [str] * d
    return tuple(names) if is_sound else None


def load(path: Path) -> Summary:
    with path.open("rb") as file:
        start = file.read(_START.size)
        if len(start) < _START.size or not start.startswith(_MAGIC):
            raise ValueError(f"{path} is not a parzen sketch")
        if (version := _START.unpack(start)[1]) > _VERSION:
            raise ValueError(
                f"{path} has sketch format {version}, newer than {_VERSION}; upgrade parzen"
            )
        data = start + file.read()
    damaged = ValueError(f"{path} is damaged: its length, checksum or contents are wrong")
    body, offset = memoryview(data)[: -_CHECKSUM.size], _START.size + _HEADER.size
    if len(body) < offset or _CHECKSUM.pack(zlib.crc32(body)) != data[-_CHECKSUM.size :]:
        raise damaged
    d, exact, has_origin, max_bytes, n, exponent, squares, count = _HEADER.unpack_from(
        body, _START.size
    )
    end = offset + 8 * (3 * d + count * fields_per_cell(d))
    if version < 1 or not 1 <= d <= 3 or len(body) < end:
        raise damaged
    if (names := _names_in(bytes(body[end:]), d)) is None and len(body) > end:
        raise damaged
    values = np.frombuffer(body[:end], "<f8", offset=offset).astype(np.float64)
    origin, box, cells = np.split(values, [d, 3 * d])
    summary = Summary(
        d,
        max_bytes,
        cells.reshape(count, fields_per_cell(d)),
        exact,
        n,
        exponent,
        squares,
        box.reshape(2, d) if n else None,
        origin if has_origin else None,
        names=names,
    )
    if not (np.isfinite(values).all() and _is_sound(summary)):
        raise damaged
    return summary
