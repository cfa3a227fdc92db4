"""Task generators, the loss, and the agreement of the C++ networks with PyTorch's."""

import math
import sys

import numpy as np
import parzen
import pytest
import torch
from numpy.random import default_rng
from numpy.testing import assert_allclose, assert_array_equal
from parzen import _core, training
from parzen.bandwidth import amortized
from parzen.training import FAMILIES, Mixture, Model, _families, _local, _published, family_task
from parzen.training.__main__ import main
from parzen.training._batches import Batch, Example
from scipy import integrate, stats


def test_mixture_draws_follow_their_density():
    rng, x = default_rng(0), np.linspace(-1, 1, 4001)
    for _ in range(10):
        mixture = Mixture.random(rng)
        cdf = integrate.cumulative_trapezoid(mixture.pdf(x), x, initial=0)
        assert cdf[-1] == pytest.approx(1, abs=1e-4)
        assert 0.015 <= mixture.scales.min() <= mixture.scales.max() <= 0.45
        assert stats.kstest(np.interp(mixture.draw(rng, 3000), x, cdf), "uniform").pvalue > 1e-3


@pytest.mark.parametrize("family", FAMILIES)
def test_families(family):
    rng = default_rng(1)
    for _ in range(6):
        shape = _families.random_shape(rng, family)
        draws = shape.draw(2000)
        assert stats.kstest([shape.cdf(z) for z in draws], "uniform").pvalue > 1e-4
        assert abs(draws.mean() - shape.mean) < 4 * stats.sem(draws)
    first, second = (family_task(default_rng(2), 500, family) for _ in range(2))
    assert_array_equal(first, second)
    assert first.shape == (500,)
    assert abs(first).max() <= 1


@pytest.mark.parametrize("bounds", [(-1, 1), (-1, math.inf), (-math.inf, math.inf)])
def test_loss_and_gradient(bounds):
    rng = default_rng(3)
    x, y = rng.uniform(-1, 0, 11), rng.uniform(-1, 1, 37)
    shares, log_h = rng.dirichlet(np.ones(11)), rng.uniform(-5, 0, 11)
    batch = Batch([Example(x, shares, np.ones(11), np.zeros((1, 5)), bounds, y)])

    def score(log_h):
        options = {"bounds": bounds, "boundary": "truncate"} if bounds[0] == -1 else {}
        return parzen.KDE(x, 1.0, weights=shares, adaptive=np.exp(log_h), **options).log_score(y)

    scores, slopes = batch.log_scores(log_h)
    assert scores[0] == pytest.approx(score(log_h), rel=1e-9)
    differences = [(score(log_h + step) - score(log_h - step)) / 2e-5 for step in 1e-5 * np.eye(11)]
    assert_allclose(slopes, differences, rtol=1e-5, atol=1e-7)


def test_local_features_against_direct_sums():
    x = np.sort(default_rng(4).normal(size=100))
    _, _, radii, table = _core.local_example(_core.Sample(x, None, False), None, 100, -5, 5)
    padded = np.r_[np.full(10, -np.inf), x, np.full(10, np.inf)]
    assert_allclose(radii, np.minimum(x - padded[:-20], padded[20:] - x))
    unit = math.exp(stats.trim_mean(np.log(radii), 0.25))
    u = abs(x[:, None, None] - x[:, None]) / (unit * 2.0 ** np.arange(-4, 4))
    assert_allclose(table[:, 18:26], np.log(np.exp(-u).sum(1) - 0.98), atol=1e-5)
    smooth = (np.exp(-u) * (1 + u + u * u / 3)).sum(1)
    assert_allclose(table[:, 26:34], np.log(smooth - 0.98), atol=1e-5)
    second_outward = (x[2:50] - x[:48]) / radii[2:50]
    assert_allclose(table[2:50, 37], np.log(second_outward + 0.01), atol=1e-5)


def samples_in_bounds():
    rng = default_rng(5)
    return [training.mixture_task(rng, n) for n in (5, 6, 17, 61, 130, 256)]


def test_global_inference_matches_pytorch():
    torch.manual_seed(0)
    samples = samples_in_bounds()
    batch = Batch([_published._example(x, 1, (-1, 1), x[:1]) for x in samples])
    network = _published.GlobalNetwork((5, 128, 128, 1), batch)
    expected = network(batch).detach().exp().numpy()
    seen = network.limits[np.isfinite(network.limits).all((1, 2))]
    compiled = Model("global", network.arrays(), seen, {}).compile()
    found = [compiled.bandwidth(_core.Sample(x, None, False), len(x), -1, 1) for x in samples]
    assert_allclose(np.repeat(found, batch.sizes), expected, rtol=1e-5)


def test_local_inference_matches_pytorch():
    torch.manual_seed(0)
    samples = [
        (_core.Sample(np.sort(x), None, False), None, len(x), -1, 1) for x in samples_in_bounds()
    ]
    batch = Batch([Example(*_core.local_example(*each), (-1, 1), np.zeros(1)) for each in samples])
    network = _local.LocalNetwork(batch)
    with torch.no_grad():
        for layer in network.layers:
            layer.weight *= 2  # or the signal would fade before the output
        expected = batch.units * network(batch).exp().numpy()
    compiled = Model("local", network.arrays(), np.array([2.0, 1024]), {}).compile()
    found = np.concatenate([compiled.bandwidths(*each) for each in samples])
    assert_allclose(found, np.minimum(expected, 4), rtol=1e-5)


def narrow_task(rng, size):
    return np.clip(rng.normal(rng.uniform(-0.5, 0.5), 0.1, size), -1, 1)


def test_training_on_a_users_task(tmp_path):
    training.train(narrow_task, steps=800, progress=False).save(tmp_path / "own.npz")
    assert Model.load(tmp_path / "own.npz").record["task"] == "narrow_task()"
    x = narrow_task(default_rng(6), 100)
    best = 1.06 * 0.1 * 100**-0.2
    assert amortized(x, bounds=(-1, 1), model=tmp_path / "own.npz") == pytest.approx(best, rel=0.4)


@pytest.mark.parametrize("name", ["gmm", "multifamily", "gaussian", "local"])
def test_commands_are_repeatable(name, tmp_path, capsys):
    state, models = torch.get_rng_state(), []
    for _ in range(2):
        main([name, str(tmp_path / "new.npz"), "--steps", "3", "--seed", "9"])
        models.append(Model.load(tmp_path / "new.npz"))
    assert "3/3" in capsys.readouterr().err
    assert models[0].record["command"].endswith(f"{name} new.npz --steps 3 --seed 9")
    for first, second in zip(models[0].layers, models[1].layers, strict=True):
        assert_array_equal(first[0], second[0])
    assert torch.equal(state, torch.get_rng_state())


@pytest.mark.parametrize(
    ("task", "message"),
    [
        (lambda rng, size: rng.random(3), "must return shape"),
        (lambda rng, size: rng.normal(size=size), r"must lie in \[-1, 1\]"),
        (lambda rng, size: np.full(size, np.nan), "one is nan"),
        (lambda rng, size: np.zeros(size), "all equal"),
    ],
)
def test_bad_tasks(task, message):
    with pytest.raises(ValueError, match=message):
        training.train(task, steps=1, progress=False)


def test_bad_settings():
    with pytest.raises(ValueError, match="steps must be at least 1"):
        training.train_gaussian(steps=0)
    with pytest.raises(ValueError, match="unknown family 'cauchy'"):
        family_task(default_rng(0), 5, "cauchy")


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.delitem(sys.modules, "parzen.training._local")
    with pytest.raises(ModuleNotFoundError, match=r"needs torch.*extra 'training'"):
        _ = training.train_local
