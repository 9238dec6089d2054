"""Stand-ins for the three clouds, on one address. Their models take only credentials issued here."""

import base64
import hashlib
import json
import re
import secrets
import subprocess
import threading
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from botocore.auth import SigV4Auth  # type: ignore[import-untyped]
from botocore.awsrequest import AWSRequest  # type: ignore[import-untyped]
from botocore.credentials import Credentials  # type: ignore[import-untyped]
from clouds_replies import (
    Answer,
    chat_events,
    framed,
    message,
    message_events,
    response_events,
    server_sent,
    whole,
)
from rig import Json

REGION = "us-east-1"
API_KEY = "an-api-key-of-the-cloud"
# Whatever a machine shows to be given credentials.
PROOF = "what-the-machine-was-given"
GOOGLE = "https://www.googleapis.com/auth/cloud-platform"
JWT_BEARER = "urn:ietf:params:oauth:grant-type:jwt-bearer"


@dataclass(frozen=True)
class Request:
    target: str
    headers: dict[str, str]
    body: bytes

    @property
    def fields(self) -> dict[str, str]:
        """Of the query, and of a form."""
        return dict(parse_qsl(urlsplit(self.target).query) + parse_qsl(self.body.decode()))

    @property
    def scope(self) -> list[str]:
        """Of a signature: the key's id, the day, the region and the service."""
        found = re.search("Credential=([^,]+)", self.headers.get("authorization", ""))
        return found[1].split("/")[:4] if found else []


class Clouds:
    """Each cloud is under a path of its name. `/direct` is Anthropic itself."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.key_file = folder, folder / "account.pem"
        subprocess.run(["openssl", "genrsa", "-out", self.key_file, "2048"], check=True, capture_output=True)
        self.lifetime = 3600
        self.aws_keys: dict[str, Json] = {}
        # With what each is for.
        self.tokens: dict[str, str] = {}
        self.issued = 0
        self.calls: list[Request] = []
        # These answer the next calls that are let in, and the next requests for credentials.
        self.mishaps: list[Callable[[Request], Answer]] = []
        self.token_mishaps: list[Answer] = []
        self.url = self.listen()

    def listen(self) -> str:
        answer = self.answer

        class Handler(BaseHTTPRequestHandler):
            def handle_any(self) -> None:
                body = self.rfile.read(int(self.headers.get("content-length", 0)))
                said = answer(Request(self.path, {k.lower(): v for k, v in self.headers.items()}, body))
                self.send_response(said.status)
                for name, value in said.headers.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(said.body)

            do_GET = do_POST = do_PUT = handle_any

            def log_message(self, format: str, *args: Any) -> None:
                pass

        site = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=site.serve_forever, daemon=True).start()
        return f"http://127.0.0.1:{site.server_port}"

    def answer(self, request: Request) -> Answer:
        cloud = request.target.split("/")[1]
        try:
            if cloud in ["direct", "bedrock", "bedrock-mantle", "vertex", "azure"]:
                self.calls.append(request)
                return self.refusal(cloud, request) or self.reply(request)
            return self.token_mishaps.pop(0) if self.token_mishaps else self.issue(request)
        except (AssertionError, KeyError, subprocess.CalledProcessError):
            traceback.print_exc()
            return whole({"error": "invalid_request"}, 400)

    def refusal(self, cloud: str, request: Request) -> Answer | None:
        token = request.headers.get("authorization", "").removeprefix("Bearer ")
        if cloud == "direct" or API_KEY in [token, request.headers.get("x-api-key")]:
            return None
        if cloud.startswith("bedrock"):
            said = {"message": "The security token included in the request is invalid."}
            return None if self.is_signed(cloud, request) else whole(said, 403)
        azure = "ai" if "/anthropic/" in request.target else "cognitiveservices"
        if self.tokens.get(token) == (GOOGLE if cloud == "vertex" else f"https://{azure}.azure.com"):
            return None
        return whole({"error": {"code": 401, "message": f"Invalid credentials: {token}"}}, 401)

    def is_signed(self, service: str, request: Request) -> bool:
        """botocore works the signature out afresh, from the body and the path that came."""
        keys = self.aws_keys.get("".join(request.scope[:1]))
        if not keys or request.headers.get("x-amz-security-token") != keys["Token"]:
            return False
        claims = dict(re.findall(r"(\w+)=([^,]+)", request.headers["authorization"]))
        ours = request.headers | {"x-amz-content-sha256": hashlib.sha256(request.body).hexdigest()}
        signed = {name: ours[name] for name in claims["SignedHeaders"].split(";")}
        again = AWSRequest("POST", self.url + request.target, signed, request.body)
        again.context["timestamp"] = request.headers["x-amz-date"]
        auth = SigV4Auth(Credentials(keys["AccessKeyId"], keys["SecretAccessKey"]), service, REGION)
        signature = auth.signature(auth.string_to_sign(again, auth.canonical_request(again)), again)
        return bool(signature == claims["Signature"])

    def reply(self, request: Request) -> Answer:
        if self.mishaps:
            return self.mishaps.pop(0)(request)
        # That is what `doctor` asks.
        calls_tool = b"Run the command ls." in request.body
        match re.split("[/:]", request.target)[-1]:
            case "invoke-with-response-stream":
                return framed(message_events(calls_tool))
            case "invoke" | "rawPredict":
                return whole(message())
            case "messages" | "streamRawPredict":
                return server_sent(message_events(calls_tool))
            case "completions":
                return server_sent(chat_events(calls_tool))
            case "responses":
                return server_sent(response_events(calls_tool))
        raise AssertionError(request.target)

    def new_aws_keys(self) -> Json:
        self.issued += 1
        keys = {
            "AccessKeyId": f"ASIA{self.issued:016}",
            "SecretAccessKey": secrets.token_hex(20),
            # As long as a real one, which an abridged error would cut in two.
            "Token": "canary" + secrets.token_hex(600),
            "Expiration": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + self.lifetime)),
        }
        self.aws_keys[keys["AccessKeyId"]] = keys
        return keys

    def new_token(self, audience: str) -> Json:
        self.issued += 1
        token = "canary" + secrets.token_hex(600)
        self.tokens[token] = audience
        return {"access_token": token, "token_type": "Bearer", "expires_in": self.lifetime}

    def issue(self, request: Request) -> Answer:
        headers, fields = request.headers, request.fields
        match urlsplit(request.target).path.strip("/").split("/"):
            case ["latest", "api", "token"]:
                assert "x-aws-ec2-metadata-token-ttl-seconds" in headers
                return Answer(200, PROOF.encode())
            case ["latest", "meta-data", "iam", "security-credentials", *role]:
                assert headers["x-aws-ec2-metadata-token"] == PROOF
                return whole(self.new_aws_keys() | {"Code": "Success"}) if role else Answer(200, b"role")
            case ["container"]:
                assert headers["authorization"] == PROOF
                return whole(self.new_aws_keys())
            case ["sts"]:
                assert fields["WebIdentityToken"] == PROOF
                keys = self.new_aws_keys()
                xml = "".join(f"<{k}>{v}</{k}>" for k, v in (keys | {"SessionToken": keys["Token"]}).items())
                for tag in ["Credentials", f"{fields['Action']}Result", f"{fields['Action']}Response"]:
                    xml = f"<{tag}>{xml}</{tag}>"
                return Answer(200, xml.encode())
            case ["computeMetadata", "v1", "instance", "service-accounts", "default", "token"]:
                assert headers["metadata-flavor"] == "Google"
                return whole(self.new_token(GOOGLE))
            case ["google", "token"]:
                assert fields["grant_type"] == JWT_BEARER
                return whole(self.new_token(self.claims_of(fields["assertion"])["scope"]))
            case ["google", "sts"]:
                assert fields["subject_token"] == PROOF
                return whole(self.new_token(fields["scope"]))
            case ["entra", "tenant", "oauth2", "v2.0", "token"]:
                assert (fields["grant_type"], fields["client_id"]) == ("client_credentials", "client")
                shown = "client_assertion" if "client_assertion_type" in fields else "client_secret"
                if fields[shown] != PROOF:
                    return whole({"error": "invalid_client", "error_description": "AADSTS7000215"}, 401)
                return whole(self.new_token(fields["scope"].removesuffix("/.default")))
            case ["metadata", "identity", "oauth2", "token"]:
                assert (headers["metadata"], fields["api-version"]) == ("true", "2018-02-01")
                return self.managed_token(fields["resource"])
            case ["app-service"]:
                assert (headers["x-identity-header"], fields["api-version"]) == (PROOF, "2019-08-01")
                return self.managed_token(fields["resource"])
        return Answer(404, b"")

    def managed_token(self, resource: str) -> Answer:
        token = self.new_token(resource)
        times = {"expires_in": str(self.lifetime), "expires_on": str(int(time.time()) + self.lifetime)}
        return whole(token | times | {"resource": resource})

    def claims_of(self, jwt: str) -> Json:
        signed, _, signature = jwt.rpartition(".")
        (self.folder / "signature").write_bytes(base64.urlsafe_b64decode(signature + "=="))
        verify = ["openssl", "dgst", "-sha256", "-prverify", str(self.key_file), "-signature", "signature"]
        subprocess.run(verify, input=signed.encode(), cwd=self.folder, check=True, capture_output=True)
        return json.loads(base64.urlsafe_b64decode(signed.split(".")[1] + "=="))
