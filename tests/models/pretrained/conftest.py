import pytest

from tests.generators import config_of, data_of
from trainer.models.pretrained.family import Pretrained


@pytest.fixture(scope="module")
def model(animals):
    config = config_of("pretrained")
    return Pretrained(config, data_of(config, animals), training=True)
