import os

os.environ["MPLBACKEND"] = "Agg"


def pytest_addoption(parser):
    parser.addoption("--one-in", type=int, default=1, help="run only every so many tests")


def pytest_collection_modifyitems(config, items):
    items[:] = items[:: config.getoption("--one-in")]
