"""Instruction sets, threads, forks, interrupts and start-up, each in a process of its own."""

import os
import subprocess
import sys
import textwrap
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import threadpoolctl
from parzen import KDE, _core
from parzen._quota import cpu_quota
from samples import make

TESTS = Path(__file__).parent
PRELUDE = f"import sys; sys.path.insert(0, {str(TESTS)!r})\n"


def python(script, *arguments, **environment):
    command = (
        [sys.executable, *arguments]
        if arguments
        else [sys.executable, "-c", PRELUDE + textwrap.dedent(script)]
    )
    run = subprocess.run(
        command, env=os.environ | environment, capture_output=True, text=True, timeout=900
    )
    assert run.returncode == 0, run.stdout + run.stderr
    return run.stdout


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


@pytest.mark.parametrize("isa", set(_core.available_instruction_sets) - {_core.instruction_set})
def test_the_other_instruction_sets_pass_a_cross_section_of_the_suite(isa):
    files = [
        str(path)
        for path in TESTS.glob("test_*.py")
        if path.stem not in ("test_runtime", "test_scipy", "test_docs")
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
        from parzen import KDE, bandwidth
        from samples import make
        digest = hashlib.sha256()
        for d, n in ((1, 400_000), (2, 80_000), (3, 30_000), (9, 40_000)):
            x, w = make("lognormal", n, d) ** 0.5, np.random.default_rng(0).random(n)
            for options in ({}, {"weights": w, "kernel": "biweight", "bounds": (0, None)}):
                kde = KDE(x, **options if d < 9 else {})
                results = [kde.bandwidth, kde.pdf(x[:3]), kde.logpdf(x[: n // d**2] * 2)]
                results += [kde.grid(40).density] if d < 9 else []
                results += [kde.cdf(x), kde.loo_logpdf(), bandwidth.lscv(x)] if d == 1 else []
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
        "KDE(make('normal', 400_000, 8)).pdf(make('normal', 400_000, 8))",
        "KDE(make('normal', 10**6, 3), 1, kernel='exponential').pdf(make('normal', 10**5, 3))",
        "KDE(make('normal', 10**6), 1, rtol=0).cdf(make('normal', 10**5))",
        "KDE(make('normal', 10**5, 2), 9, kernel='tricube').grid(1500, tol=1e-8)",
        "bandwidth.mlcv(make('normal', 10**5, 6))",
    ],
)
def test_ctrl_c_stops_a_long_call_within_a_second(call):
    script = f"""
        import os, signal, threading, time
        from parzen import KDE, bandwidth
        from samples import make
        signal.signal(signal.SIGINT, signal.default_int_handler)
        sent = []
        threading.Timer(1, lambda: (sent.append(time.monotonic()), os.kill(os.getpid(), 2))).start()
        try:
            {call}
        except KeyboardInterrupt:
            print(time.monotonic() - sent[0])
        assert KDE([0.0], 1).pdf(0) > 0
    """
    assert float(python(script)) < 1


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


def test_import_is_light():
    script = (
        "import parzen; print([m for m in ('scipy', 'matplotlib', 'pandas') if m in sys.modules])"
    )
    assert python(script) == "[]\n"


@pytest.mark.parametrize("d", [1, 2])
@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
def test_a_grid_of_borrowed_data_needs_no_memory_that_grows_with_n(d):
    script = f"""
        import numpy as np, parzen
        def peak():
            return next(int(l.split()[1]) for l in open("/proc/self/status") if "VmHWM" in l) / 1024
        x = np.random.default_rng(0).standard_normal((20_000_000, {d}))
        before = peak()
        parzen.KDE(x, 0.2, copy=False).grid()
        print(peak() - before)
    """
    assert float(python(script)) < 16  # MB; the data takes 160 per column
