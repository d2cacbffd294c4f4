import os

import pytest
import torch

from prsn.errors import InputError
from prsn.io.downloads import REGISTRY, data_folder, fetch


def require_data():
    """The folder of public data. Without it a test skips, except in CI, where it fails."""
    try:
        for name in REGISTRY:
            fetch(name)
    except InputError as error:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(str(error))
    return data_folder()


@pytest.fixture(scope="session")
def data():
    return require_data()


def pytest_runtest_setup(item):
    if item.get_closest_marker("cuda") and not torch.cuda.is_available():
        pytest.skip("no CUDA device")
