"""Model files: what the shipped ones record, and the errors for bad ones."""

from pathlib import Path

import numpy as np
import pytest
from parzen.bandwidth import _model_file, amortized
from parzen.bandwidth._networks import shipped_path
from parzen.training import Model

X = [0.1, 0.2, 0.25, 0.3, 0.6]
GMM = Model.load(shipped_path("gmm"))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.npz"


@pytest.mark.parametrize("name", ["gmm", "multifamily", "gaussian", "local"])
def test_shipped_models_record_their_command(name):
    record = Model.load(shipped_path(name)).record
    assert record["command"].startswith(f"python -m parzen.training {name} ")
    assert record["cpu_seconds"] < 30 * 60


def test_a_rewritten_file_is_read_again(path):
    for name in ("gmm", "gaussian"):
        Model.load(shipped_path(name)).save(path)
        assert amortized(X, model=path) == amortized(X, model=str(path)) == amortized(X, model=name)


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: b"not a model",
        lambda data: data[: len(data) // 2],
        lambda data: data[:30_000] + bytes([data[30_000] ^ 1]) + data[30_001:],
        lambda data: data.replace(b"(128, 128)", b"(128, 128("),
    ],
    ids=["empty", "text", "cut short", "one bit", "array header"],
)
def test_damaged_bytes(path, damage):
    path.write_bytes(damage(Path(shipped_path("gmm")).read_bytes()))
    with pytest.raises(ValueError, match=r"model\.npz is damaged"):
        amortized(X, model=path)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"layers": GMM.layers[1:]}, "shapes do not fit"),
        ({"layers": [(w, b[:1]) for w, b in GMM.layers]}, "do not fit"),
        ({"layers": [(w * np.nan, b) for w, b in GMM.layers]}, "NaN"),
        ({"limits": GMM.limits[:, ::-1]}, "out of order"),
        ({"limits": np.array([{}])}, "not numbers"),
        ({"kind": "local", "limits": np.array([2.0, 9.0])}, "shapes do not fit"),
        ({"kind": "other"}, "kind 'other'"),
    ],
)
def test_damaged_contents(path, changes, message):
    GMM._replace(**changes).save(path)
    with pytest.raises(ValueError, match=f"is damaged.*{message}"):
        amortized(X, model=path)


def test_another_archive(path):
    np.savez(path, x=X)
    with pytest.raises(ValueError, match="not a parzen model file"):
        amortized(X, model=path)


def test_a_newer_format(path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(_model_file, "FORMAT_VERSION", 2)
        GMM.save(path)
    with pytest.raises(ValueError, match=r"format 2.*upgrade parzen"):
        amortized(X, model=path)


def test_wrong_models():
    with pytest.raises(ValueError, match="'gmm', 'multifamily', 'gaussian'"):
        amortized(X, model="gnm")
    with pytest.raises(ValueError, match="holds a local model"):
        amortized(X, model=shipped_path("local"))
    with pytest.raises(TypeError, match="path, not int"):
        amortized(X, model=3)
