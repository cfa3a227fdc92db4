"""Mangled sketch and model files give a ValueError or a usable object, and take little memory."""

import io
import struct
import tracemalloc
import warnings
import zipfile
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from parzen import Sketch
from parzen.bandwidth import amortized
from parzen.bandwidth._model_file import Model
from parzen.bandwidth._networks import shipped_path
from samples import make

ODD_FLOATS = [0.0, -1.0, 5e-324, 1e-300, 1e99, 1e300, -1.7e308, 1.7e308, np.inf, np.nan]
ODD_WORDS = [struct.pack("<d", x) for x in ODD_FLOATS]
ODD_WORDS += [struct.pack("<Q", k) for k in (1, 2**31, 2**40, 2**63, 2**64 - 1)]


def mangled(data, rng, first_word=0):
    data = bytearray(data)
    for _ in range(rng.integers(1, 4)):
        at = int(rng.integers(min(len(data), rng.choice([150, 10**9])) + 1))
        kind = rng.integers(8)
        if kind < 3:
            data[at : at + 1] = [rng.integers(256)]
        elif kind < 7:
            at = first_word + at // 8 * 8
            data[at : at + 8] = ODD_WORDS[rng.integers(len(ODD_WORDS))]
        else:
            data[at : at + rng.integers(100)] = rng.bytes(rng.integers(9))
    return bytes(data)


def outcomes(path, files, use):
    """How many files were refused. Any other error fails the test."""
    refused = 0
    tracemalloc.start()
    try:
        for data in files:
            path.write_bytes(data)
            try:
                with warnings.catch_warnings(action="ignore"):
                    use(path)
            except ValueError:
                refused += 1
        assert tracemalloc.get_traced_memory()[1] < 20e6
    finally:
        tracemalloc.stop()
    return refused


@pytest.mark.parametrize("n", [3, 2000])
@pytest.mark.parametrize("d", [1, 2, 3])
def test_sketch_files(d, n, tmp_path):
    path, rng, x = tmp_path / "a", np.random.default_rng([d, n]), make("normal", 3000, d)
    Sketch(d, 8000).update(pd.DataFrame(x[:n]).add_prefix("x")).save(path)
    bodies = [mangled(path.read_bytes()[:-4], rng) for _ in range(400)]

    def use(path):
        sketch = Sketch.load(path)
        assert sketch.nbytes < sketch.max_bytes <= 2**34
        for one in (sketch, Sketch(sketch.d, 8000).merge(sketch).update(x[:, : sketch.d])):
            assert (one.kde(3.0).pdf(x[:3, : one.d]) >= 0).all()

    signed = (body + struct.pack("<I", zlib.crc32(body)) for body in bodies)
    assert 50 < outcomes(path, signed, use) < 400


def archive_of(members, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", compression) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return file.getvalue()


def members_of(name):
    with zipfile.ZipFile(shipped_path(name)) as archive:
        return {member: archive.read(member) for member in archive.namelist()}


def use_model(path):
    if Model.load(path).kind == "global":
        assert 0 < amortized([0.1, 0.2, 0.25, 0.3, 0.6], model=path) < np.inf


@pytest.mark.parametrize("name", ["gmm", "gaussian", "local"])
def test_model_files(name, tmp_path):
    rng, members = np.random.default_rng(0), members_of(name)
    whole = Path(shipped_path(name)).read_bytes()

    def files():
        for _ in range(300):
            yield mangled(whole[::-1], rng)[::-1]  # the directory is at the end
            member = rng.choice(list(members))
            yield archive_of(members | {member: mangled(members[member], rng)})

    assert 200 < outcomes(tmp_path / "a.npz", files(), use_model) < 600


def test_model_files_that_claim_or_unpack_to_huge_arrays(tmp_path):
    members = members_of("gmm")
    claim = members["weights1.npy"].replace(b"(128, 128), }" + b" " * 8, b"(128000, 12800000), }")
    assert claim != members["weights1.npy"]
    files = [
        archive_of(members | {"weights1.npy": claim}),
        archive_of(members | {"bias0.npy": bytes(10**8)}, zipfile.ZIP_DEFLATED),
        archive_of(members | {"header.npy": members["header.npy"][:128] + b"[" * 10**5}),
    ]
    assert outcomes(tmp_path / "a.npz", files, use_model) == len(files)
