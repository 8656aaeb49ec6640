"""Schemathesis over the OpenAPI schema, with real ids among those that it makes up."""

import pytest
import schemathesis
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from tests.service.conftest import LABELS, QUICK, X

CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]


@pytest.fixture(scope="module")
def known(embedded):
    job = embedded.client.ensemble(X, LABELS, **QUICK)
    yield {"job": job.id, "dataset": job.wait(120).dataset, "name": "consensus"}
    for unfinished in embedded.client.jobs(unfinished=True):
        unfinished.delete()


def test_no_request_is_a_server_error(embedded, known):
    schema = schemathesis.openapi.from_url(f"{embedded.url}/openapi.json")
    operations = [operation.ok() for operation in schema.get_all_operations()]
    assert len(operations) > 15
    for operation in operations:
        cases = st.one_of([operation.as_strategy(mode) for mode in schemathesis.GenerationMode])
        check(cases, known, embedded.token)


def check(cases, known, token):
    @given(cases, st.booleans())
    @settings(max_examples=15, suppress_health_check=list(HealthCheck))
    def send(case, real):
        if real and case.method == "GET":
            case.path_parameters |= {k: v for k, v in known.items() if k in case.path_parameters}
        if real and isinstance(case.body, dict) and "dataset" in case.body:
            case.body["dataset"] = known["dataset"]
        case.call_and_validate(headers={"Authorization": f"Bearer {token}"}, checks=CHECKS)

    send()
