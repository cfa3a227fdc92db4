"""Model files: NumPy archives of plain arrays, with a JSON record of how they were made."""

import io
import json
import os
import tokenize
import zipfile
import zlib
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._types import Floats

FORMAT_VERSION = 1
MAX_BYTES = 1 << 26


def _read_arrays(archive: zipfile.ZipFile) -> dict[str, NDArray[Any]]:
    """np.load would allocate whatever size an array's header claims."""
    if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
        raise ValueError(f"it unpacks to over {MAX_BYTES:,} bytes, the limit")
    arrays = {}
    for member in archive.infolist():
        with archive.open(member) as packed:
            file = io.BytesIO(packed.read(member.file_size + 1))
        np.lib.format.read_magic(file)
        shape, is_fortran, dtype = np.lib.format.read_array_header_1_0(file)
        if dtype.kind not in "fiu":
            raise ValueError(f"{member.filename} holds {dtype}, not numbers")
        values = np.frombuffer(file.read(), dtype).reshape(shape, order="F" if is_fortran else "C")
        arrays[member.filename.removesuffix(".npy")] = values.copy()
    return arrays


class Model(NamedTuple):
    """A trained network.

    Attributes
    ----------
    kind : {"global", "local"}
        Whether it gives one bandwidth, or one for each observation.
    layers : list of (weights, bias)
        The weights are (outputs, inputs).
    limits : ndarray
        What training saw. Global: (bands of sizes, 2, 5), each feature's least and greatest value.
        Local: the least and greatest size.
    record : dict
        How it was made.
    """

    kind: str
    layers: list[tuple[NDArray[np.float32], NDArray[np.float32]]]
    limits: Floats
    record: dict[str, Any]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the file that `parzen.bandwidth.amortized` takes as its `model`."""
        header = {"version": FORMAT_VERSION, "kind": self.kind, "layers": len(self.layers)}
        arrays: dict[str, Any] = {
            "header": np.frombuffer(
                json.dumps(header | {"record": self.record}).encode(), np.uint8
            ),
            "limits": self.limits,
        }
        for k, (weights, bias) in enumerate(self.layers):
            arrays |= {f"weights{k}": weights, f"bias{k}": bias}
        with open(path, "wb") as file:
            np.savez(file, **arrays)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Model:
        """Read and check a model file. Nothing in it is unpickled."""
        with open(path, "rb") as file:
            try:
                arrays = _read_arrays(zipfile.ZipFile(file))
                header = json.loads(arrays["header"].tobytes())
                if header["version"] <= FORMAT_VERSION:
                    return cls._checked(header, arrays)
            except _DAMAGE as error:
                raise ValueError(
                    f"{os.fspath(path)} is damaged, or is not a parzen model file: {error}"
                ) from error
        raise ValueError(
            f"{os.fspath(path)} has model format {header['version']}, but this version of parzen "
            f"reads format {FORMAT_VERSION}; upgrade parzen"
        )

    @classmethod
    def _checked(cls, header: dict[str, Any], arrays: Any) -> Model:
        layers = [(arrays[f"weights{k}"], arrays[f"bias{k}"]) for k in range(header["layers"])]
        model = cls(header["kind"], layers, arrays["limits"], header["record"])
        if not all(
            np.isfinite(array).all() for part in (*layers, [model.limits]) for array in part
        ):
            raise ValueError("it holds NaN or infinite numbers")
        model.compile()
        return model

    def compile(self) -> _core.GlobalModel | _core.LocalModel:
        """The network in the C++ core."""
        if self.kind == "global" and self.limits.shape[1:] == (2, 5):
            return _core.GlobalModel(self.layers, self.limits.tolist())
        if self.kind == "local" and self.limits.shape == (2,) and self.limits[1] >= 2:
            return _core.LocalModel(self.layers, self.limits[1])
        raise ValueError(f"no model has kind {self.kind!r} and limits of shape {self.limits.shape}")


# What zipfile, json and NumPy raise on bytes that they cannot make sense of.
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    tokenize.TokenError,
    SyntaxError,
    EOFError,
    KeyError,
    OSError,
    RuntimeError,
    TypeError,
    ValueError,
)
