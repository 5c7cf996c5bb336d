from functools import cache

import pytest

from chartlake.models.registry import load_backend
from chartlake.models.vlm.family import all_families
from chartlake.settings import Settings


@pytest.fixture(scope="session")
def tiny_folder(tmp_path_factory):
    import torch

    from tests.vlm.tiny_models import save_tiny_model

    torch.set_num_threads(1)
    return cache(lambda engine: str(save_tiny_model(all_families()[engine], tmp_path_factory.mktemp("tiny"))))


@pytest.fixture(scope="session")
def tiny_backend(tiny_folder):

    def load(engine, device="cpu", **settings):
        return load_backend(Settings(engine=engine, vlm_model=tiny_folder(engine), device=device, **settings))

    return load
