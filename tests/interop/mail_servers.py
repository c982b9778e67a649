"""Dovecot and an SMTP server on loopback, both over TLS, with a mock of an OAuth provider."""

import asyncio
import base64
import email.policy
import grp
import imaplib
import json
import os
import pwd
import queue
import shutil
import ssl
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from email.message import EmailMessage
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import parse_qs

import trustme
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import SMTP, AuthResult, Envelope, Session

from servers import free_port, respond, serving

PASSWORD = "the-mailbox-password"
REFRESH_TOKEN = "the-refresh-token"
# Only a test that has already failed waits this long.
PATIENCE_SECONDS = 60

T = TypeVar("T")

DOVECOT = """
base_dir = {folder}/run
state_dir = {folder}/state
log_path = {folder}/log
protocols = imap
listen = 127.0.0.1
default_internal_user = {internal_user}
default_internal_group = {internal_group}
default_login_user = {login_user}
first_valid_uid = 1
ssl = required
ssl_cert = <{folder}/server.pem
ssl_key = <{folder}/server.pem
auth_mechanisms = plain xoauth2
auth_failure_delay = 0
mail_location = maildir:~/Maildir
passdb {{
  driver = static
  mechanisms = plain
  args = password={password}
}}
passdb {{
  driver = oauth2
  mechanisms = xoauth2
  args = {folder}/oauth2.conf
}}
userdb {{
  driver = static
  args = uid={internal_user} gid={internal_group} home={folder}/homes/%u
}}
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap-login {{
  chroot =
  inet_listener imap {{
    port = {starttls_port}
  }}
  inet_listener imaps {{
    port = {tls_port}
  }}
}}
"""


def eventually(get: Callable[[], T | None]) -> T:
    """For what nothing announces. Gives the first value that is true."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := get()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return value


class Outgoing:
    """What the SMTP server does with a mail: it keeps it for the test to read."""

    def __init__(self, is_valid_token: Callable[[str], bool]) -> None:
        self.is_valid_token = is_valid_token
        self.mails: queue.Queue[EmailMessage] = queue.Queue()
        # These answer the next recipients, in place of 250.
        self.refusals: list[str] = []
        # While it is clear, a mail is taken and its sender is not told so.
        self.acknowledging = threading.Event()
        self.acknowledging.set()

    def next(self) -> EmailMessage:
        return self.mails.get(timeout=PATIENCE_SECONDS)

    async def auth_XOAUTH2(self, server: SMTP, arguments: list[str]) -> AuthResult:
        token = base64.b64decode(arguments[1]).decode().split("auth=Bearer ")[1].rstrip("\x01")
        return AuthResult(success=self.is_valid_token(token), handled=False)

    async def handle_RCPT(self, server: SMTP, session: Session, envelope: Envelope, address: str, options: Any) -> str:
        if self.refusals:
            return self.refusals.pop(0)
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server: SMTP, session: Session, envelope: Envelope) -> str:
        assert session.authenticated and envelope.original_content
        mail = email.message_from_bytes(envelope.original_content.replace(b"\r\n", b"\n"), policy=email.policy.default)
        mail["Delivered-To"] = ", ".join(envelope.rcpt_tos)
        is_held = not self.acknowledging.is_set()
        self.mails.put(mail)
        if is_held:
            await asyncio.to_thread(self.acknowledging.wait, PATIENCE_SECONDS)
        return "250 OK"


class MailServers:
    """Any user name has a mailbox. Each server has a port for TLS, and one for STARTTLS."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.imaps, self.imap, self.smtps, self.smtp = (free_port() for _ in range(4))
        self.authority = folder / "authority.pem"
        self.token_url = ""
        self.tokens: list[str] = []
        self.outgoing = Outgoing(lambda token: token in self.tokens)

    def sign_in(self, user: str) -> imaplib.IMAP4_SSL:
        client = imaplib.IMAP4_SSL(
            "127.0.0.1", self.imaps, ssl_context=ssl.create_default_context(cafile=self.authority)
        )
        client.login(user, PASSWORD)
        return client


def oauth_provider(tokens: list[str]) -> type[BaseHTTPRequestHandler]:
    class Provider(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            form = parse_qs(self.rfile.read(int(self.headers["content-length"])).decode())
            answer: dict[str, object] = {"error": "invalid_grant"}
            if self.path == "/introspect":
                answer = {"active": form["token"][0] in tokens, "username": "oauth@acme.example"}
            elif (form["grant_type"], form.get("refresh_token")) == (["refresh_token"], [REFRESH_TOKEN]):
                tokens.append(f"access-token-{time.monotonic_ns()}")
                answer = {"access_token": tokens[-1], "expires_in": 3600}
            respond(self, 400 if "error" in answer else 200, json.dumps(answer).encode())

    return Provider


@contextmanager
def dovecot(servers: MailServers, introspection_url: str) -> Iterator[None]:
    folder, is_root = servers.folder, os.geteuid() == 0
    # Dovecot keeps no mail as root.
    user = pwd.getpwnam("dovecot") if is_root else pwd.getpwuid(os.geteuid())
    (folder / "homes").mkdir()
    os.chown(folder / "homes", user.pw_uid, user.pw_gid)
    (folder / "oauth2.conf").write_text(
        f"introspection_mode = post\nintrospection_url = {introspection_url}\nforce_introspection = yes\n"
        "username_attribute = username\nactive_attribute = active\nactive_value = true\n"
    )
    config = DOVECOT.format(
        folder=folder,
        internal_user=user.pw_name,
        internal_group=grp.getgrgid(user.pw_gid).gr_name,
        login_user="dovenull" if is_root else user.pw_name,
        password=PASSWORD,
        tls_port=servers.imaps,
        starttls_port=servers.imap,
    )
    (folder / "dovecot.conf").write_text(config)
    program = shutil.which("dovecot", path=f"{os.environ['PATH']}:/usr/sbin")
    assert program, "install Debian's dovecot-imapd"
    with subprocess.Popen([program, "-F", "-c", folder / "dovecot.conf"]) as process:

        def answers() -> bool:
            assert process.poll() is None, "Dovecot did not start"
            with suppress(ConnectionError), servers.sign_in("probe"):
                return True
            return False

        try:
            eventually(answers)
            yield
        finally:
            process.terminate()


@contextmanager
def mail_servers() -> Iterator[MailServers]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        folder.chmod(0o755)
        servers, authority = MailServers(folder), trustme.CA()
        certificate = authority.issue_cert("127.0.0.1")
        authority.cert_pem.write_to_path(servers.authority)
        certificate.private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
        provider = stack.enter_context(serving(oauth_provider(servers.tokens)))
        servers.token_url = f"{provider}/token"
        stack.enter_context(dovecot(servers, f"{provider}/introspect"))

        def check_password(server: SMTP, session: Session, envelope: Envelope, how: str, given: Any) -> AuthResult:
            return AuthResult(success=given.password.decode() == PASSWORD, handled=False)

        tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        certificate.configure_cert(tls)
        ways: list[dict[str, Any]] = [
            {"port": servers.smtps, "ssl_context": tls, "auth_require_tls": False},
            {"port": servers.smtp, "tls_context": tls, "require_starttls": True},
        ]
        for way in ways:
            server = Controller(servers.outgoing, "127.0.0.1", authenticator=check_password, **way)
            server.start()
            stack.callback(server.stop)
        yield servers
