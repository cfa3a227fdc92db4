"""Selectors on normal data. The "error" is the bandwidth's distance from parzen's."""

import shutil

import numpy as np
import pytest
from kde_diffusion import kde1d, kde2d
from KDEpy.bw_selection import improved_sheather_jones
from parzen import bandwidth
from rivals import R
from samples import make
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KernelDensity
from statsmodels.nonparametric.kernel_density import KDEMultivariate

needs_r = pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")


def compare(race, title, selector, x, peers, target):
    exact = selector(x)
    race(title, lambda: selector(x), peers, target, lambda h: abs(np.ravel(h)[0] / exact - 1))


@needs_r
@pytest.mark.parametrize(("n", "target"), [(100, 5), (10**4, 5), (10**6, 12)])
def test_sheather_jones(race, n, target):
    x = make("normal", n)[:, 0]
    compare(
        race,
        f"Sheather-Jones, n = {n:,}",
        bandwidth.sheather_jones,
        x,
        {"R": R("bw.SJ", x)},
        target,
    )


@needs_r
@pytest.mark.parametrize(("n", "target"), [(100, 2), (10**6, 5)])
def test_lscv_against_r(race, n, target):
    x = make("normal", n)[:, 0]
    compare(race, f"LSCV, n = {n:,}", bandwidth.lscv, x, {"R": R("bw.ucv", x)}, target)


def test_lscv_against_statsmodels(race):
    x = make("normal", 2000)[:, 0]
    peers = {"statsmodels": lambda: KDEMultivariate(x, "c", bw="cv_ls").bw}
    compare(race, "LSCV, n = 2,000", bandwidth.lscv, x, peers, 500)


@pytest.mark.parametrize(("peer", "target"), [("kde-diffusion", 4), ("KDEpy", 15)])
def test_isj(race, peer, target):
    x = make("normal", 10**6)
    call = {"kde-diffusion": lambda: kde1d(x[:, 0])[2], "KDEpy": lambda: improved_sheather_jones(x)}
    compare(race, "ISJ, n = 1,000,000", bandwidth.isj, x, {peer: call[peer]}, target)


def test_isj_in_2d(race):
    x = make("normal", 10**6, 2)
    peers = {"kde-diffusion": lambda: kde2d(*x.T)[2]}
    compare(race, "ISJ, d = 2, n = 1,000,000", lambda x: bandwidth.isj(x)[0, 0] ** 0.5, x, peers, 2)


def test_likelihood(race):
    x = make("normal", 5000)
    search = GridSearchCV(KernelDensity(), {"bandwidth": np.geomspace(0.05, 1, 20)})
    peers = {"scikit-learn": lambda: search.fit(x).best_params_["bandwidth"]}
    compare(race, "likelihood cross-validation, n = 5,000", bandwidth.mlcv, x, peers, 200)
