"""A real Gitea on loopback, with the private repository `acme/api` and three people."""

import base64
import json
import os
import pwd
import re
import shutil
import socket
import subprocess
import tempfile
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlencode

from rig import Api, Json, eventually

REPO = "acme/api"
PASSWORD = "a-password-for-the-trial"
CONFIG = """
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
[webhook]
ALLOWED_HOST_LIST = loopback
[queue]
TYPE = channel
[log]
LEVEL = Warn
"""


class Gitea:
    def __init__(self, url: str) -> None:
        self.url = url

    def is_up(self) -> bool:
        try:
            urllib.request.urlopen(f"{self.url}/api/healthz").close()
        except OSError:
            return False
        return True

    def token(self, login: str, scopes: list[str]) -> str:
        pair = base64.b64encode(f"{login}:{PASSWORD}".encode()).decode()
        request = urllib.request.Request(
            f"{self.url}/api/v1/users/{login}/tokens",
            json.dumps({"name": "trial", "scopes": scopes}).encode(),
            {"authorization": f"Basic {pair}", "content-type": "application/json"},
        )
        with urllib.request.urlopen(request) as response:
            return str(json.load(response)["sha1"])

    def populate(self) -> None:
        """Sets `maintainer` and `stranger`, whose paths are beneath the repository's."""
        admin = Api(f"{self.url}/api/v1", self.token("admin", ["all"]))
        admin("POST", "/orgs", {"username": "acme"})
        admin("POST", "/orgs/acme/repos", {"name": "api", "private": True, "auto_init": True})
        for login, permission in {"maintainer": "admin", "bot": "write", "stranger": "read"}.items():
            user = {"username": login, "email": f"{login}@example.com", "password": PASSWORD}
            admin("POST", "/admin/users", user | {"must_change_password": False})
            admin("PUT", f"/repos/{REPO}/collaborators/{login}", {"permission": permission})
        self.maintainer, self.stranger = (
            Api(f"{admin.url}/repos/{REPO}", self.token(login, ["all"]))
            for login in ["maintainer", "stranger"]
        )

    def remove_webhooks(self) -> None:
        for hook in self.maintainer("GET", "/hooks"):
            self.maintainer("DELETE", f"/hooks/{hook['id']}")

    def set_webhook(self, source: Json, as_form: bool = False) -> None:
        """Through the web page, since the source names the events as that labels them."""
        browser = urllib.request.build_opener(urllib.request.HTTPCookieProcessor())

        def submit(path: str, fields: dict[str, str], ticks: list[str]) -> None:
            page = browser.open(self.url + path).read().decode()
            found = re.findall(r'<input name="(\w+)" type="checkbox"[^>]*>\s*<label>([^<]+)', page)
            boxes = {label: name for name, label in found}
            assert boxes.keys() >= set(ticks), f"{set(ticks) - boxes.keys()} is not among {list(boxes)}"
            fields |= dict(re.findall(r'name="(_csrf)" value="([^"]+)"', page))
            fields |= {boxes[label]: "on" for label in ticks}
            browser.open(self.url + path, urlencode(fields).encode()).read()

        self.remove_webhooks()
        submit("/user/login", {"user_name": "maintainer", "password": PASSWORD}, [])
        hook = {
            "payload_url": source["webhook_url"],
            "secret": source["secret_value"],
            "http_method": "POST",
            "content_type": "2" if as_form else "1",
            "events": "choose_events",
            "active": "on",
        }
        submit(f"/{REPO}/settings/hooks/gitea/new", hook, source["events"])
        [made] = self.maintainer("GET", "/hooks")
        assert made["config"]["content_type"] == ("form" if as_form else "json"), made


@contextmanager
def running(program: str) -> Iterator[Gitea]:
    with tempfile.TemporaryDirectory() as folder, socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
        probe.close()
        config = Path(folder, "app.ini")
        config.write_text(CONFIG.format(folder=folder, port=port))
        options: Json = {"cwd": folder, "env": {"PATH": os.environ["PATH"], "HOME": folder}}
        if os.geteuid() == 0:
            # Gitea refuses to run as root, and `nobody` may not be able to reach the program where it is.
            nobody, program = pwd.getpwnam("nobody"), shutil.copy(program, folder)
            for path in [Path(folder), config]:
                os.chown(path, nobody.pw_uid, nobody.pw_gid)
            options |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}

        command = [os.path.abspath(program), "--config", str(config)]
        admin = ["--admin", "--username", "admin", "--email", "admin@example.com", "--password", PASSWORD]
        for step in [["migrate"], ["admin", "user", "create", *admin]]:
            done = subprocess.run([*command, *step], capture_output=True, **options)
            assert done.returncode == 0, done
        gitea, log = Gitea(f"http://127.0.0.1:{port}"), Path(folder, "log.txt")
        with log.open("w") as out, subprocess.Popen([*command, "web"], stdout=out, **options) as process:
            try:
                eventually("Gitea to start", gitea.is_up)
                gitea.populate()
                yield gitea
            except Exception:
                print(f"Gitea's log:\n{log.read_text()}")
                raise
            finally:
                process.kill()
