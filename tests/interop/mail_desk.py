"""A desk with a mailbox of its own, and a customer who writes to it as a mail program would."""

import imaplib
import itertools
import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from email.message import EmailMessage
from email.utils import formatdate, make_msgid
from http.server import BaseHTTPRequestHandler
from pathlib import Path

from baton import Baton, Json, Site
from mail_servers import PASSWORD, MailServers, eventually
from servers import respond

CUSTOMER = "customer@example.com"
USERS = (f"desk-{number}" for number in itertools.count())


def back_office(refunds: list[Json]) -> type[BaseHTTPRequestHandler]:
    class Office(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = json.loads(self.rfile.read(int(self.headers["content-length"])))
            if self.path == "/refund":
                refunds.append(body)
            respond(self, 401 if body.get("code", "123456") != "123456" else 200, b'{"id": "cus_1"}')

    return Office


def letter(subject: str, text: str, sender: str = CUSTOMER, **headers: str) -> EmailMessage:
    mail = EmailMessage()
    usual = {"From": sender, "To": "support@acme.example", "Subject": subject, "Date": formatdate()}
    for name, value in (usual | {"Message_ID": make_msgid(domain="example.com")} | headers).items():
        mail[name.replace("_", "-")] = value
    mail.set_content(text)
    return mail


def reply(to: EmailMessage, text: str, sender: str = CUSTOMER, **headers: str) -> EmailMessage:
    quote = "".join(f"> {line}\n" for line in to.get_content().splitlines())
    thread = {
        "To": to["Reply-To"] or to["From"],
        "In_Reply_To": to["Message-ID"],
        "References": f"{to['References'] or ''} {to['Message-ID']}".strip(),
    }
    return letter(to["Subject"], f"{text}\n\nOn {to['Date']}, {to['From']} wrote:\n{quote}", sender, **thread | headers)


class MailDesk:
    def __init__(self, servers: MailServers, folder: Path, office: str, refunds: list[Json]) -> None:
        self.servers, self.folder, self.office, self.refunds = servers, folder, office, refunds
        self.outgoing = servers.outgoing
        self.user, self.mail_folder = next(USERS), "INBOX"
        self.configure()

    def configure(self, more: str = "", **settings: object) -> None:
        """`settings` are the mailbox's. `None` leaves one out."""
        usual = {
            "imap": f"imaps://127.0.0.1:{self.servers.imaps}",
            "smtp": f"smtps://127.0.0.1:{self.servers.smtps}",
            "username": self.user,
            "password": PASSWORD,
            "folder": self.mail_folder,
            "retry": ["1ms", "1ms"],
        }
        lines = [f"{key} = {json.dumps(value)}" for key, value in (usual | settings).items() if value is not None]
        desk = Path(__file__).with_suffix(".toml").read_text().replace("OFFICE", self.office)
        desk = desk.replace("MAILBOX", "\n".join([*lines, more]))
        self.site = Site(self.folder, desk, SSL_CERT_FILE=str(self.servers.authority))

    def log(self) -> str:
        return (self.folder / "log").read_text()

    @contextmanager
    def serve(self) -> Iterator[Baton]:
        """Gives the server once it has connected to the mailbox."""
        with (self.folder / "log").open("a") as log:
            before = self.log().count("reading the mailbox")
            with self.site.serve(log=log) as baton:
                eventually(lambda: self.log().count("reading the mailbox") > before)
                yield baton

    def put(self, mail: EmailMessage | bytes, flags: str = "", seconds_ago: int = 0) -> None:
        raw = mail if isinstance(mail, bytes) else mail.as_bytes()
        with self.servers.sign_in(self.user) as client:
            arrived = imaplib.Time2Internaldate(time.time() - seconds_ago)
            assert client.append(self.mail_folder, flags, arrived, raw)[0] == "OK"

    def unseen(self) -> int:
        with self.servers.sign_in(self.user) as client:
            client.select(self.mail_folder, readonly=True)
            return len(client.search(None, "UNSEEN")[1][0].split())

    def deliver(self, mail: EmailMessage | bytes) -> None:
        """Returns once Baton has stored it."""
        before = self.unseen()
        self.put(mail)
        eventually(lambda: self.unseen() <= before)

    def ask(self, mail: EmailMessage, expected: str) -> EmailMessage:
        """Gives the next mail that Baton sends, which must be the answer to this one."""
        self.put(mail)
        answer = self.outgoing.next()
        assert answer["In-Reply-To"] == mail["Message-ID"] and expected in answer.get_content(), answer
        return answer

    def signed_in(self) -> EmailMessage:
        """Gives the mail that asks the customer to confirm a refund of INV-1."""
        answer = self.ask(letter("Please refund INV-1", "It was charged twice."), "email address")
        answer = self.ask(reply(answer, "It is me@example.org"), "What is the code")
        return self.ask(reply(answer, "123456"), "Shall I refund INV-1?")

    def sent_nothing_more(self) -> None:
        """Mail is taken in order, so there was nothing to send if a new mail's answer comes next."""
        self.ask(letter("Marker", "I want to talk to a person", "marker@example.com"), "a person")


def conversation_with(baton: Baton, address: str | None = CUSTOMER) -> Json:
    [conversation] = [
        it for it in baton.items("/v1/conversations") if it["context"]["mailbox"]["replies_to"] == address
    ]
    return conversation


def transcript(baton: Baton, address: str | None = CUSTOMER) -> list[tuple[str, str]]:
    messages = baton.items(f"/v1/conversations/{conversation_with(baton, address)['id']}/messages")
    return [(message["role"], message["text"]) for message in messages]


def escalations(baton: Baton, address: str | None = CUSTOMER) -> list[str]:
    return [it["reason"] for it in baton.happened(conversation_with(baton, address)["id"], "conversation.escalated")]
