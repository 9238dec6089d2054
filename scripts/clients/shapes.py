"""Holds JSON against OpenAPI 3.0 schemas. Unlike a JSON Schema validator, it refuses undeclared fields."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import reduce

from rig import Json

TYPES: dict[str, list[type]] = {
    "object": [dict],
    "array": [list],
    "string": [str],
    "integer": [int],
    "number": [int, float],
    "boolean": [bool],
}


def is_time(text: str) -> bool:
    try:
        return datetime.fromisoformat(text).tzinfo is not None
    except ValueError:
        return False


@dataclass(frozen=True)
class Shapes:
    document: Json
    needs_required: bool

    def resolve(self, node: Json) -> Json:
        while "$ref" in node:
            node = reduce(lambda parent, name: parent[name], node["$ref"].split("/")[1:], self.document)
        return node

    def choices(self, schema: Json) -> list[Json]:
        """Schemas without `allOf`, `anyOf` or `oneOf`, of which a value must fit one."""
        schema = self.resolve(schema)
        groups = [[part] for part in schema.get("allOf", [])]
        groups += [schema[word] for word in ["anyOf", "oneOf"] if word in schema]
        found = [schema]
        for group in groups:
            parts = [choice for part in group for choice in self.choices(part)]
            found = [joined(base, part) for base in found for part in parts]
        return found

    def faults(self, value: Json, schema: Json, place: str) -> list[str]:
        """Those against the choice that it comes nearest to."""
        return min((list(self.plain_faults(value, it, place)) for it in self.choices(schema)), key=len)

    def plain_faults(self, value: Json, schema: Json, place: str) -> Iterator[str]:
        if value is None:
            if not schema.get("nullable"):
                yield f"{place} may not be null"
        elif "type" in schema and type(value) not in TYPES[schema["type"]]:
            yield f"{place} is not of the type {schema['type']}"
        elif value not in schema.get("enum", [value]):
            yield f"{place} is {value!r}, which is not among {schema['enum']}"
        elif isinstance(value, str):
            if schema.get("format") == "date-time" and not is_time(value):
                yield f"{place} is not a time"
            if len(value) > schema.get("maxLength", len(value)) or not re.search(
                schema.get("pattern", ""), value
            ):
                yield f"{place} is too long or does not fit its pattern"
        elif isinstance(value, list):
            for item in value:
                yield from self.faults(item, schema.get("items", {}), f"{place}[]")
        elif isinstance(value, dict):
            for name in schema.get("required", []):
                if self.needs_required and name not in value:
                    yield f"{place}.{name} is required"
            for name, field in value.items():
                declared = schema.get("properties", {}).get(name, schema.get("additionalProperties"))
                if isinstance(declared, dict):
                    yield from self.faults(field, declared, f"{place}.{name}")
                else:
                    yield f"{place}.{name} is not declared"
        elif not schema.get("minimum", value) <= value <= schema.get("maximum", value):
            yield f"{place} is out of range"


def joined(first: Json, second: Json) -> Json:
    return {
        **first,
        **second,
        "properties": first.get("properties", {}) | second.get("properties", {}),
        "required": first.get("required", []) + second.get("required", []),
    }
