"""The OpenAPI document, with what FastAPI cannot see: the campaign's fields, the token and each route's role."""

from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from pydantic.json_schema import models_json_schema

from labctl.api.permissions import needed_role
from labctl.domain.records import Event
lazy from labctl.campaigns.campaign_file import Campaign
lazy from labctl.campaigns.rcs.campaign_file import RcsCampaign

_REFERENCE = "#/components/schemas/{model}"


def openapi_of(app: FastAPI) -> dict[str, Any]:
    if app.openapi_schema:
        return app.openapi_schema
    document = get_openapi(title=app.title, version=app.version, summary=app.summary, routes=app.routes)
    _, further = models_json_schema(
        [(Campaign, "validation"), (RcsCampaign, "validation"), (Event, "serialization")], ref_template=_REFERENCE
    )
    schemas = document["components"]["schemas"] = further["$defs"] | document["components"]["schemas"]
    radar = schemas["Campaign"]["properties"]["radar"]
    schemas["Campaign"]["properties"]["radar"] = {"anyOf": [{"$ref": radar["$ref"]}, {"type": "string"}]}
    for schema in schemas.values():
        # A campaign is taken as plain fields, since those that name a file are resolved before it is validated.
        if choices := schema.get("properties", {}).get("campaign", {}).get("anyOf"):
            choices[:1] = [{"$ref": _REFERENCE.format(model=model)} for model in ("Campaign", "RcsCampaign")]
    document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            if role := needed_role(method.upper(), path):
                operation["security"] = [{"token": []}]
                operation["description"] = f"{operation.get('description', '')}\n\nNeeds the {role} role.".strip()
    _pairs_as_arrays(schemas)
    app.openapi_schema = document
    return document


def _pairs_as_arrays(schema: Any) -> None:
    """Every tuple here is of one type, and few tools that read OpenAPI know `prefixItems`."""
    if isinstance(schema, dict) and "prefixItems" in schema:
        schema["items"] = schema.pop("prefixItems")[0]
    for part in schema.values() if isinstance(schema, dict) else schema if isinstance(schema, list) else ():
        _pairs_as_arrays(part)
