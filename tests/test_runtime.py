"""Instruction sets, threads, forks and start-up, each in a process of its own."""

import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import parzen
import pytest
import threadpoolctl
from parzen import KDE, _core
from parzen._quota import cpu_quota
from processes import TESTS, python
from samples import make


@pytest.mark.parametrize("isa", _core.available_instruction_sets)
def test_each_instruction_set_agrees_with_brute_force(isa):
    script = """
        import numpy as np, parzen
        from oracle import *
        from samples import *
        parzen.show_config()
        for d in (1, 2, 3, 8, 32):
            rng = np.random.default_rng(d)
            x, w = make("normal", 777, d), rng.random(777)
            H = 0.3 * correlated(d, rng) if d < 32 else rng.uniform(0.7, 1, d)
            for m in (1, 5, 43):
                q = make("normal", m, d, 1) * 1.5
                kde, logs = parzen.KDE(x, H, weights=w), Brute(x, H, weights=w).logpdf(q)
                assert_close(kde.pdf(q).ravel(), np.exp(logs), 1e-12)
                assert_logs_close(kde.logpdf(q).ravel(), logs, 1e-12)
    """
    assert f"instruction set {isa} " in python(script, PARZEN_ISA=isa)


@pytest.mark.parametrize(
    "isa", sorted(set(_core.available_instruction_sets) - {_core.instruction_set})
)
def test_the_other_instruction_sets_pass_a_cross_section_of_the_suite(isa):
    files = [
        str(path)
        for path in sorted(TESTS.glob("test_*.py"))
        if not path.stem.startswith(("test_runtime", "test_scipy", "test_docs"))
    ]
    python(
        "",
        "-m",
        "pytest",
        "-q",
        "-x",
        "-p",
        "no:cacheprovider",
        "--one-in=11",
        *files,
        PARZEN_ISA=isa,
    )


def test_an_unknown_instruction_set_is_refused():
    with pytest.raises(AssertionError, match="baseline, avx2, avx512"):
        python("import parzen", PARZEN_ISA="avx")


def test_bits_do_not_depend_on_the_thread_count():
    script = """
        import hashlib, numpy as np
        from parzen import KDE, Sketch, bandwidth
        from samples import make
        digest = hashlib.sha256()
        for d, n in ((1, 400_000), (2, 80_000), (3, 30_000), (9, 40_000)):
            x, w = make("lognormal", n, d) ** 0.5, np.random.default_rng(0).random(n)
            for options in ({}, {"weights": w, "kernel": "biweight", "bounds": (0, None)}):
                kde = KDE(x, **options if d < 9 else {})
                results = [kde.bandwidth, kde.pdf(x[:3]), kde.logpdf(x[: n // d**2] * 2)]
                results += [kde.grid(40).density] if d < 9 else []
                results += [kde.cdf(x), kde.loo_logpdf(), bandwidth.lscv(x)] if d == 1 else []
                results += [bandwidth.isj(x), Sketch(d).update(x).kde(1.0)(x[:9])] if d < 3 else []
                for result in results:
                    digest.update(np.asarray(result).tobytes())
        print(digest.hexdigest())
    """
    assert (
        len({python(script, OMP_NUM_THREADS=count, OMP_WAIT_POLICY="passive") for count in "125"})
        == 1
    )


def test_threadpoolctl_sets_the_threads():
    with threadpoolctl.threadpool_limits(1):
        assert _core.thread_count() == 1


@pytest.mark.parametrize(
    ("files", "quota"),
    [
        ({"proc/self/cgroup": "0::/\n", "sys/fs/cgroup/cpu.max": "150000 100000\n"}, 2),
        ({"proc/self/cgroup": "0::/\n", "sys/fs/cgroup/cpu.max": "max 100000\n"}, None),
        (
            {
                "proc/self/cgroup": "0::/a/b\n",
                "sys/fs/cgroup/a/cpu.max": "50000 100000",
                "sys/fs/cgroup/a/b/cpu.max": "400000 100000",
            },
            1,
        ),
        (
            {
                "proc/self/cgroup": "4:memory:/x\n2:cpu,cpuacct:/docker/x\n",
                "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us": "300000\n",
                "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us": "100000\n",
            },
            3,
        ),
        ({}, None),
    ],
)
def test_container_quotas_are_read(tmp_path, files, quota):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert cpu_quota(str(tmp_path)) == quota


def test_a_quota_caps_the_threads():
    script = """
        import importlib, os
        os.environ.pop("OMP_NUM_THREADS", None)
        from parzen import _core, _quota
        _quota.cpu_quota = lambda: 1
        print(importlib.reload(_core).thread_count())
    """
    assert python(script) == "1\n"


@pytest.mark.skipif(sys.platform != "linux", reason="counts threads in /proc")
def test_forked_children_work_and_keep_their_threads():
    script = """
        import multiprocessing, os, parzen
        from samples import make
        x = make("normal", 3000, 8)
        kde = parzen.KDE(x)
        expected = kde.pdf(x)
        def child(_):
            return (kde.pdf(x) == expected).all(), len(os.listdir("/proc/self/task"))
        with multiprocessing.get_context("fork").Pool(2) as pool:
            assert all(same and threads >= 3 for same, threads in pool.map(child, range(4)))
        assert (kde.pdf(x) == expected).all()
    """
    python(script, OMP_NUM_THREADS="3", OMP_WAIT_POLICY="passive")


@pytest.mark.parametrize(
    "call",
    [
        "KDE(x[:300])(x[:300])",
        "KDE(x)(x)",
        "KDE(x, kernel='exponential')(x)",
        "KDE(x).integrate(-x[0] ** 2, x[0] ** 2)",
        "bandwidth.lscv(x[:, 0])",
    ],
)
def test_the_process_exits_cleanly_while_daemon_threads_work(call):
    script = f"""
        import threading, time
        import numpy as np
        from parzen import KDE, bandwidth
        x = np.random.default_rng(0).normal(size=(30_000, 4))
        def work():
            while True:
                {call}
        class Slow:
            def __del__(self, sleep=time.sleep):
                sleep(0.25)
        lingering = Slow()
        for _ in range(3):
            threading.Thread(target=work, daemon=True).start()
        time.sleep(0.2)
        print("done")
    """
    assert python(script).strip() == "done"


def test_the_gil_is_released():
    x = make("normal", 20_000, 8)
    worker, ticks = threading.Thread(target=KDE(x).pdf, args=(x,)), 0
    worker.start()
    while worker.is_alive():
        time.sleep(1e-4)
        ticks += 1
    assert ticks > 5


@pytest.mark.parametrize("d", [1, 2, 3])
def test_eight_threads_share_a_fresh_estimator(d):
    x = make("cauchy", 30_000, d)
    queries = [make("cauchy", m, d, seed=m) * 3 for m in (1, 2, 20, 30, 1000, 2000, 3000, 4000)]
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(KDE(x, 0.4).logpdf, queries))
    for result, q in zip(found, queries, strict=True):
        np.testing.assert_array_equal(result, KDE(x, 0.4).logpdf(q))


@pytest.mark.parametrize(
    "fresh",
    [
        lambda x: KDE(x, adaptive="abramson", bounds=(0, None)).cdf,
        lambda x: KDE(x, kernel="triweight").gradient,
        lambda x: partial(lambda kde, q: kde.grid(len(q)).density, KDE(x)),
        lambda x: partial(lambda kde, q: kde.ppf(q % 1), KDE(x)),
        lambda x: parzen.gaussian_kde(x).logpdf,
        lambda x: parzen.KDEBatch(x.reshape(20, -1)).pdf,
        lambda x: parzen.Sketch().update(x).kde().sf,
    ],
)
def test_eight_threads_share_each_front_end(fresh):
    x = make("lognormal", 20_000)[:, 0]
    queries = [make("lognormal", m, seed=m)[:, 0] for m in (1, 2, 20, 30, 300, 900, 1000, 4000)]
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(fresh(x), queries * 3))
    expected = [fresh(x)(q) for q in queries]
    for result, alone in zip(found, expected * 3, strict=True):
        np.testing.assert_array_equal(result, alone)


def test_eight_threads_update_one_sketch():
    x, sketch = make("rounded", 80_000), parzen.Sketch()
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(sketch.update, np.split(x, 80)))
    np.testing.assert_allclose(sketch.kde(0.3).pdf(x[:9]), KDE(x, 0.3).pdf(x[:9]), rtol=1e-10)


def test_import_is_light():
    script = (
        "import parzen; print([m for m in ('scipy', 'matplotlib', 'pandas') if m in sys.modules])"
    )
    assert python(script) == "[]\n"
