"""`help()` explains every field of the service's messages, and its examples run."""

import inspect

import pytest
from pydantic import BaseModel

from tests.service.conftest import blobs
from tests.test_help import explained, run_example, section
from tsnemble.sdk import models

MODELS = {
    name: model
    for name, model in inspect.getmembers(models, inspect.isclass)
    if issubclass(model, BaseModel) and model.__module__ == models.__name__ and name[0] != "_"
}


@pytest.fixture(scope="module")
def names(embedded):
    data = embedded.client.upload(blobs(150)[0])
    job = embedded.client.ensemble(data, n_repeats=2)
    return MODELS | {"client": embedded.client, "data": data, "job": job}


@pytest.mark.parametrize("model", MODELS.values())
def test_a_model_explains_itself(model, names):
    assert all(field.description for field in model.model_fields.values())
    assert explained(model, "Attributes") == model.model_fields.keys()
    assert ">>>" in section(model, "Example")
    run_example(model, dict(names))
    assert ">>>" not in str(model.model_json_schema())
