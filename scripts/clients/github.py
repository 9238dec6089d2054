"""Holds exchanges with the stand-in against GitHub's descriptions. `scripts/check-github` runs it."""

import json
import re
import sys
import tarfile
from collections.abc import Iterator
from pathlib import Path

import graphql
from rig import Json
from shapes import Shapes

# All that `crates/forge` can send to GitHub: REST operations by their ids, and GraphQL's root fields.
OPERATIONS = {
    "actions/download-job-logs-for-workflow-run",
    "actions/list-jobs-for-workflow-run",
    "actions/list-workflow-runs-for-repo",
    "apps/create-installation-access-token",
    "apps/get-repo-installation",
    "checks/list-for-ref",
    "issues/add-labels",
    "issues/create-comment",
    "issues/get",
    "issues/list-comments",
    "issues/list-events",
    "issues/list-for-repo",
    "issues/remove-label",
    "issues/update-comment",
    "pulls/create",
    "pulls/create-reply-for-review-comment",
    "pulls/get",
    "pulls/list",
    "pulls/list-review-comments",
    "pulls/list-reviews",
    "pulls/merge",
    "pulls/request-reviewers",
    "pulls/update",
    "repos/create-commit-status",
    "repos/get",
    "repos/get-branch",
    "repos/get-branch-rules",
    "repos/get-collaborator-permission-level",
    "repos/get-combined-status-for-ref",
    "addProjectV2ItemById",
    "enqueuePullRequest",
    "node",
    "repository",
    "repositoryOwner",
    "updateProjectV2ItemFieldValue",
}


def unpack(tarball: str, name: str) -> Json:
    with tarfile.open(tarball) as archive:
        file = archive.extractfile(f"package/{name}")
        assert file
        return json.load(file)


class Rest:
    def __init__(self, document: Json) -> None:
        self.asked, self.answered = Shapes(document, True), Shapes(document, False)
        # Where two paths fit, the one with fewer parameters is meant.
        paths = sorted(document["paths"].items(), key=lambda item: item[0].count("{"))
        self.paths = [(re.compile(re.sub(r"\{([^}]+)\}", "([^/]+)", path)), path, it) for path, it in paths]

    def check(self, exchange: Json, seen: set[str]) -> Iterator[str]:
        method = exchange["method"].lower()
        for pattern, path, operations in self.paths:
            if method in operations and (found := pattern.fullmatch(exchange["path"])):
                operation = operations[method]
                in_path = dict(zip(re.findall(r"\{([^}]+)\}", path), found.groups(), strict=True))
                faults = [
                    *self.parameter_faults(operation, "path", in_path),
                    *self.parameter_faults(operation, "query", exchange["query"]),
                    *self.body_faults(operation, exchange["body"]),
                ]
                if exchange["answer"] is not None:
                    seen.add(operation["operationId"])
                    faults += self.answer_faults(operation, exchange["answer"])
                yield from (f"{operation['operationId']}: {fault}" for fault in faults)
                return
        yield f"{exchange['method']} {exchange['path']} is not described"

    def parameter_faults(self, operation: Json, place: str, given: dict[str, str]) -> list[str]:
        declared = [
            it for it in map(self.asked.resolve, operation.get("parameters", [])) if it["in"] == place
        ]
        schemas = {it["name"]: self.asked.resolve(it["schema"]) for it in declared}
        numbers = {name for name, schema in schemas.items() if schema.get("type") == "integer"}
        values = {name: int(it) if name in numbers and it.isdigit() else it for name, it in given.items()}
        required = [it["name"] for it in declared if it.get("required")]
        return self.asked.faults(values, {"properties": schemas, "required": required}, place)

    def body_faults(self, operation: Json, body: Json) -> list[str]:
        declared = self.asked.resolve(operation.get("requestBody", {}))
        if body is None:
            return ["a body is required"] if declared.get("required") else []
        if not declared:
            return ["it takes no body"]
        return self.asked.faults(body, declared["content"]["application/json"]["schema"], "body")

    def answer_faults(self, operation: Json, answer: Json) -> list[str]:
        responses = operation["responses"]
        if success := responses.get("200", responses.get("201")):
            schema = self.answered.resolve(success)["content"]["application/json"]["schema"]
            return self.answered.faults(answer, schema, "answer")
        # The stand-in gives the text that GitHub redirects to.
        return [] if "302" in responses and isinstance(answer, str) else ["it answers with no JSON"]


class Graph:
    def __init__(self, introspection: Json) -> None:
        # GitHub's schema breaks some of the newer rules for schemas, which is no fault of our queries.
        self.schema = graphql.build_client_schema(introspection, assume_valid=True)

    def check(self, exchange: Json, seen: set[str]) -> Iterator[str]:
        body, data = exchange["body"], exchange["answer"]["data"]
        if exchange["method"] != "POST" or exchange["query"] or body.keys() != {"query", "variables"}:
            yield "GraphQL takes a POST of `query` and `variables`"
            return
        document = graphql.parse(body["query"])
        if errors := graphql.validate(self.schema, document):
            yield from (f"GraphQL: {error.message}" for error in errors)
            return
        declared = set(re.findall(r"\$(\w+)", body["query"]))
        yield from (f"GraphQL: ${name} is not declared" for name in body["variables"].keys() - declared)
        # Running the query over the answer gives it back only if it has just what the query selects.
        result = graphql.execute_sync(
            self.schema, document, data, variable_values=body["variables"], type_resolver=self.type_of
        )
        yield from (f"GraphQL: {error.message}" for error in result.errors or [])
        if not result.errors and result.data != data:
            yield f"GraphQL: the answer is {data}, where the query would give {result.data}"
        seen.update(data)

    def type_of(self, value: Json, info: Json, abstract: Json) -> str | None:
        """The stand-in names no types, so any with the value's fields will do, the query's own first."""
        named = re.findall(r"\bon (\w+)", graphql.print_ast(info.operation))
        kinds = sorted(self.schema.get_possible_types(abstract), key=lambda kind: kind.name not in named)
        return next((kind.name for kind in kinds if value.keys() <= kind.fields.keys()), None)


def main(log: str, rest_tarball: str, graph_tarball: str) -> None:
    if not Path(log).exists():
        sys.exit(f"{log} is missing. Run scripts/test, which writes it.")
    rest = Rest(unpack(rest_tarball, "generated/api.github.com.json"))
    graph = Graph(unpack(graph_tarball, "schema.json"))
    lines = set(Path(log).read_bytes().splitlines())
    seen: set[str] = set()
    faults: set[str] = set()
    for exchange in map(json.loads, lines):
        faults.update((graph if exchange["path"] == "/graphql" else rest).check(exchange, seen))
    faults.update(f"{name} is not in the log. Run all of scripts/test." for name in OPERATIONS - seen)
    faults.update(f"{name} is not in this script's list of operations" for name in seen - OPERATIONS)
    if faults:
        sys.exit("\n".join(sorted(faults)))
    print(f"{len(lines)} different exchanges of {len(seen)} operations fit GitHub's descriptions")


if __name__ == "__main__":
    main(*sys.argv[1:])
