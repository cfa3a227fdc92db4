"""Ctrl-C stops every long call soon, and leaves the library usable."""

import pytest
from processes import python

# Each would take from several seconds to hours.
CALLS = [
    "KDE(x8).pdf(x8)",
    "KDE(x3, 1, kernel='exponential').gradient(x3)",
    "KDE(x3).logpdf(x3)",
    "KDE(x1, 1, rtol=0).cdf(x1)",
    "KDE(x1, 1, rtol=0).ppf(x1 % 1)",
    "KDE(x8).loo_logpdf()",
    "KDE(x8, adaptive='abramson')",
    "KDE(x8).integrate(x8[:999] - 1, x8[:999])",
    "KDE(x3[:30_000] % 1, 0.5, kernel='cosine', bounds=(0, 1)).pdf(x3 % 1)",
    "KDE(x2, 9, kernel='tricube').grid(1500, tol=1e-8)",
    "[KDE(x2, 0.3, kernel='triangle').grid(method='fft', tol=1e-3) for _ in range(99)]",
    "[KDE(x2[:4000] / 1e6, 2, kernel='tricube', norm=3).grid(999, tol=1e-8) for _ in range(9)]",
    "KDE(x3).modes()",
    "KDE(x8).hdr(0.5)",
    "[KDE(make('normal', 3100, 3000)) for _ in range(99)]",
    "bandwidth.mlcv(x8)",
    "bandwidth.lscv(x3)",
    "[bandwidth.isj(x1 ** 7) for _ in range(999)]",
    "[bandwidth.amortized_local(x1) for _ in range(999)]",
    "parzen.gaussian_kde(x8.T).integrate_kde(parzen.gaussian_kde(x8.T))",
    "parzen.sklearn.KernelDensity().fit(x8).score(x8)",
    "parzen.KDEBatch(x8.reshape(8, -1), 1.0, rtol=0).pdf(x1[:, 0])",
    "[parzen.KDEBatch(x8.reshape(-1, 400), 'mlcv') for _ in range(99)]",
    "[parzen.Sketch(3).update(x3).kde() for _ in range(999)]",
]
SCRIPT = """
    import signal, time
    import parzen, parzen.sklearn
    from parzen import KDE, bandwidth
    from samples import make
    x1, x2, x3, x8 = (make("normal", 10**6, d) for d in (1, 2, 3, 8))
    expected = KDE(x2).pdf(x2[:5000])

    # A signal comes every 20 ms. The longest wait for its handler is the longest that Ctrl-C takes.
    def handler(*_):
        times.append(time.process_time())
        if times[-1] - times[0] > 1.5:
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise KeyboardInterrupt
    signal.signal(signal.SIGALRM, handler)
    for call in {calls!r}:
        times = [time.process_time()]
        signal.setitimer(signal.ITIMER_REAL, 0.02, 0.02)
        try:
            eval("lambda: " + call)()
            raise AssertionError(call + " was not interrupted")
        except KeyboardInterrupt:
            times.append(time.process_time())
        print(max(later - earlier for earlier, later in zip(times, times[1:])))
        assert (KDE(x2).pdf(x2[:5000]) == expected).all()
"""


@pytest.fixture(scope="module")
def waits():
    """In processor time over two threads, which other processes do not stretch."""
    output = python(SCRIPT.format(calls=CALLS), OMP_NUM_THREADS="2", OPENBLAS_NUM_THREADS="1")
    return dict(zip(CALLS, map(float, output.split()), strict=True))


@pytest.mark.parametrize("call", CALLS)
def test_ctrl_c_stops_a_long_call(waits, call):
    assert waits[call] < 2
