"""No leaks, a MemoryError when memory runs out, and limits refused before any is used."""

import sys
import textwrap

import pytest
from processes import python

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

PRELUDE = """
import resource, numpy as np, parzen, pytest
from parzen import KDE, KDEBatch, Sketch, bandwidth
from samples import make, on_route

def megabytes(field):
    return next(int(line.split()[1]) for line in open("/proc/self/status") if field in line) / 1024

def allow(more):
    cap = resource.RLIM_INFINITY if more is None else int((megabytes("VmSize") + more) * 2**20)
    resource.setrlimit(resource.RLIMIT_AS, (cap, resource.RLIM_INFINITY))
"""


def run(script, **environment):
    return python(PRELUDE + textwrap.dedent(script), **environment)


@pytest.mark.parametrize("d", [1, 2])
def test_a_grid_of_borrowed_data_needs_no_memory_that_grows_with_n(d):
    script = f"""
        x = np.random.default_rng(0).standard_normal((20_000_000, {d}))
        before = megabytes("VmHWM")
        KDE(x, 0.2, copy=False).grid()
        KDE(x, 0.2, copy=False).grid(limits=(0, 1))
        KDE(x, 0.2, kernel="exponential", copy=False).grid(64)
        print(megabytes("VmHWM") - before)
    """
    assert float(run(script)) < 16 * d  # a tenth of the data


def test_a_million_small_calls_leak_nothing():
    script = """
        x, y, rng = make("normal", 20)[:, 0], make("normal", 20, 2), np.random.default_rng(0)
        fitted, large, scipys = KDE(y), KDE(make("normal", 5000)), parzen.gaussian_kde(x)

        def refused():
            try:
                KDE(x, 1e-305)
            except ValueError:
                return
            raise AssertionError

        often = [
            lambda: KDE(x, 0.5)(x), lambda: fitted.logpdf(y), lambda: fitted.gradient(y),
            lambda: large.pdf(rng.normal()), lambda: large.cdf(rng.normal()), lambda: scipys(0.3),
            lambda: bandwidth.silverman(x), lambda: bandwidth.amortized(x), refused,
        ]
        seldom = [
            lambda: KDE(x).grid(9), lambda: KDE(x.round(), kernel="box").ppf(0.3),
            lambda: KDEBatch(y.T).pdf(x), lambda: Sketch().update(x).kde().loo_logpdf(),
            lambda: KDE(x, "amortized-local").sample(3, rng), lambda: fitted.integrate(0, 1),
        ]
        for turn in range(11_000):
            if turn == 500:
                before = megabytes("VmRSS")
            for call in often * 10 + seldom:
                call()
        print(megabytes("VmRSS") - before)
    """
    assert float(run(script)) < 0.3  # one lost 32-byte block in a seldom call would be 0.32


@pytest.mark.parametrize(
    ("fit", "call"),
    [
        ("on_route(KDE(x[:, 0], 1e-6), 'expansion')", "fitted.pdf(x[:9, 0])"),
        ("on_route(KDE(x, 0.003), 'tree')", "fitted.logpdf(x)"),
        ("on_route(KDE(x[:100_000], 0.01), 'expansion')", "fitted.pdf(x[:9999])"),
        ("KDE(x, 0.5, kernel='biweight')", "fitted.grid(99, tol=1e-3, method='fft').density"),
        ("KDEBatch(x.reshape(4, -1), 1e-5, kernel='box')", "fitted.pdf(x[:999, 0])"),
        ("Sketch(2)", "fitted.update(x).nbytes"),
    ],
)
def test_running_out_raises_memory_error_and_spoils_nothing(fit, call):
    """Most of these calls' memory is taken by the threads of a parallel loop."""
    script = f"""
        x = make("normal", 600_000, 2)
        KDE(x).pdf(x)  # starts the threads
        outcomes, results = [], []
        for more in (1, 4, 10, 20, 40, 80, 2000):
            fitted = {fit}
            allow(more)
            try:
                results.append({call})
                outcomes.append("done")
            except MemoryError:
                outcomes.append("refused")
            allow(None)
            if outcomes[-1] == "refused":
                results.append({call})
        assert all(np.array_equal(result, results[-1]) for result in results)
        print(outcomes[0], outcomes[-1])
    """
    # With one arena that keeps nothing back, the cap is what a call can get.
    malloc = {"MALLOC_ARENA_MAX": "1", "MALLOC_TRIM_THRESHOLD_": "0", "OMP_NUM_THREADS": "3"}
    assert run(script, **malloc).split() == ["refused", "done"]


def test_limits_are_refused_before_anything_large_is_allocated():
    script = """
        x, y = make("normal", 50), make("normal", 50, 2)
        many = lambda *shape, kind=float: np.broadcast_to(kind(1), shape)
        batch, scipys = KDEBatch(y.T), parzen.gaussian_kde(x.T)
        cases = [
            (lambda: KDE(many(2**31)), "2,147,483,647"),
            (lambda: KDE(many(2**31, kind=np.float32), 1.0), "2,147,483,647"),
            (lambda: KDE(x).pdf(many(2**31)), "2,147,483,647"),
            (lambda: KDE(x).cdf(many(2**31)), "2,147,483,647"),
            (lambda: KDE(x).ppf(many(2**31)), "2,147,483,647"),
            (lambda: KDE(x).sample(2**31), "2,147,483,647"),
            (lambda: batch.pdf(many(2**31)), "2,147,483,647"),
            (lambda: batch.sample(2**31), "2,147,483,647"),
            (lambda: scipys(many(2**31)), "2,147,483,647"),
            (lambda: parzen.gaussian_kde(many(2**31)), "2,147,483,647"),
            (lambda: Sketch().update(many(2**31)), "2,147,483,647"),
            (lambda: bandwidth.sheather_jones(many(2**31)), "2,147,483,647"),
            (lambda: KDE(many(10**4, 10**5)), "5000 dimensions"),
            (lambda: KDE(make("normal", 50, 5)).grid(), "at most 4"),
            (lambda: KDE(y).grid(10**5), "67,108,864"),
            (lambda: KDEBatch(y).grid(2**24), "268,435,456"),
            (lambda: KDE(y, kernel="box").grid(method="fft", tol=1e-7), "67,108,864"),
            (lambda: KDE(y % 1, 1e4, kernel="box", bounds=(0, 1)).pdf(y % 1), "1,000,000"),
            (lambda: Sketch(max_bytes=2**40), "max_bytes"),
            (lambda: Sketch(4), "1, 2 or 3"),
        ]
        allow(50)
        for k, (call, message) in enumerate(cases):
            try:
                call()
            except (ValueError, MemoryError) as error:
                if message in str(error):
                    continue
            print(k, message)
    """
    assert run(script) == ""
