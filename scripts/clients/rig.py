"""What the trials share: a server, a scripted model, requests, and waiting."""

import json
import os
import subprocess
import threading
import time
import urllib.error
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, TypeVar

OPERATOR_KEY = "an-operator-key-that-is-long-enough"
PATIENCE_SECONDS = 60

T = TypeVar("T")
Json = Any


def eventually(what: str, look: Callable[[], T | None]) -> T:
    """The first thing that `look` finds."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (found := look()):
        assert time.monotonic() < deadline, f"waited {PATIENCE_SECONDS} s for {what}"
        time.sleep(0.1)
    return found


class Refused(AssertionError):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class Api:
    url: str
    key: str
    # Longer than any `wait` that a trial asks for.
    timeout: float = 2 * PATIENCE_SECONDS

    def __call__(self, method: str, path: str, body: Json = None, once: str | None = None) -> Json:
        """The answer as JSON, or as text if it is not that. `once` is an idempotency key."""
        data = None if body is None else json.dumps(body).encode()
        headers = {"authorization": f"Bearer {self.key}", "content-type": "application/json"}
        headers |= {"idempotency-key": once} if once else {}
        request = urllib.request.Request(self.url + path, data, headers, method=method)
        try:
            with urllib.request.urlopen(request, timeout=self.timeout) as response:
                text = response.read().decode()
                return json.loads(text) if text and "json" in response.headers.get_content_type() else text
        except urllib.error.HTTPError as error:
            raise Refused(error.code, f"{method} {path}: {error.code} {error.read().decode()}") from None


def listen(
    answer: Callable[[bytes, dict[str, str]], Json], content_type: str = "text/plain", host: str = "127.0.0.1"
) -> str:
    """Answers each POST from its body and headers until the process ends. Returns the address.

    An answer that is not text is sent as JSON.
    """

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            said = answer(self.rfile.read(int(self.headers["content-length"])), dict(self.headers))
            kind, text = (
                (content_type, said) if isinstance(said, str) else ("application/json", json.dumps(said))
            )
            try:
                self.send_response(200)
                self.send_header("content-type", kind)
                self.end_headers()
                self.wfile.write(text.encode())
            except ConnectionError:
                # A trial may kill the server while it waits for this.
                pass

        def log_message(self, format: str, *args: Any) -> None:
            pass

    class Site(ThreadingHTTPServer):
        # The default of 5 would make a burst of calls wait a second to connect.
        request_queue_size = 128

    site = Site((host, 0), Handler)
    threading.Thread(target=site.serve_forever, daemon=True).start()
    return f"http://{host}:{site.server_port}"


def say(text: str) -> Json:
    return {"content": text}


def use(tool: str, **arguments: Json) -> Json:
    function = {"name": tool, "arguments": json.dumps(arguments)}
    return {"tool_calls": [{"index": 0, "id": "a", "function": function}]}


def scripted_model(script: Callable[[list[Json]], Json]) -> str:
    """`script` takes the messages so far, and answers with `say` or `use`. Returns the address."""

    def answer(body: bytes, _: dict[str, str]) -> str:
        choice = {"delta": script(json.loads(body)["messages"]), "finish_reason": "stop"}
        chunk = {"choices": [choice], "usage": {"prompt_tokens": 10, "completion_tokens": 10}}
        return f"data: {json.dumps(chunk)}\n\n"

    return listen(answer, "text/event-stream")


class Server:
    def __init__(self, binary: str, folder: Path, model_url: str, log: Path | None, config: Json) -> None:
        self.binary, self.folder, self.log = binary, folder, log
        self.url = "http://127.0.0.1:0"
        self.variables: dict[str, str] = {}
        models = {"m": {"input_usd_per_mtok": 1, "output_usd_per_mtok": 10}}
        provider = {"protocol": "openai-chat", "base_url": model_url, "models": models}
        (folder / "config.yaml").write_text(json.dumps({"providers": {"stub": provider}} | (config or {})))

    def start(self) -> None:
        """On the port that it had before, if any."""
        environment = {
            "PATH": os.environ["PATH"],
            "TASKYARD_CONFIG": str(self.folder / "config.yaml"),
            "TASKYARD_DATA_DIR": str(self.folder / "data"),
            "TASKYARD_LISTEN": self.url.removeprefix("http://"),
            "TASKYARD_LOG": "debug" if self.log else "error",
            "TASKYARD_OPERATOR_KEY": OPERATOR_KEY,
        } | self.variables
        with open(self.log or os.dup(2), "ab") as log:
            self.process = subprocess.Popen(
                [self.binary, "serve", "--json"], env=environment, stdout=subprocess.PIPE, stderr=log
            )
        assert self.process.stdout
        line = self.process.stdout.readline()
        assert line, f"the server did not start: {self.log.read_text() if self.log else 'see above'}"
        self.url = json.loads(line)["url"]

    def kill(self) -> None:
        self.process.kill()
        self.process.communicate()

    @property
    def operator(self) -> Api:
        return Api(self.url, OPERATOR_KEY)

    def add_tenant(self) -> Api:
        """One that may reach this machine, as its admin."""
        terms = {"id": "trial", "private_ranges": ["127.0.0.1/32"]}
        return Api(self.url, self.operator("POST", "/v1/tenants", terms)["admin_key"])

    def cli(self, user: Api, *arguments: str) -> Json:
        environment = {"TASKYARD_URL": user.url, "TASKYARD_KEY": user.key, "HOME": str(self.folder)}
        command = [self.binary, *arguments, "--json"]
        done = subprocess.run(command, env=environment, stdout=subprocess.PIPE, timeout=PATIENCE_SECONDS)
        assert done.returncode == 0, f"taskyard {' '.join(arguments)}: {done.stdout.decode()}"
        return json.loads(done.stdout)


@contextmanager
def serving(
    binary: str,
    folder: Path,
    model_url: str,
    log: Path | None = None,
    config: Json = None,
    variables: dict[str, str] | None = None,
) -> Iterator[Server]:
    """With `log`, the server writes its debug lines there. Without, its errors go to our own.

    Each key of `config` replaces that of the server's config file. `variables` join its environment.
    """
    server = Server(binary, folder, model_url, log, config)
    server.variables = variables or {}
    server.start()
    try:
        yield server
    finally:
        server.process.terminate()
        server.process.communicate()
    assert server.process.returncode == 0


def this_round(messages: list[Json]) -> list[Json]:
    """A run's rounds of development share one conversation, and each begins with a brief."""
    briefs = [
        at
        for at, it in enumerate(messages)
        if it["role"] == "user" and "# Your part of the work" in it["content"]
    ]
    return messages[max(briefs, default=0) :]
