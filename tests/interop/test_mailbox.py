"""The mailbox, against Dovecot and aiosmtpd."""

import base64
import time
from collections.abc import Iterator
from email.message import EmailMessage
from email.utils import formatdate
from pathlib import Path

import pytest

from baton import Json
from mail_desk import CUSTOMER, MailDesk, back_office, conversation_with, escalations, letter, reply, transcript
from mail_servers import PASSWORD, REFRESH_TOKEN, MailServers, eventually, mail_servers
from servers import serving

FOR_A_PERSON = "I want to talk to a person"


@pytest.fixture(scope="module")
def servers() -> Iterator[MailServers]:
    with mail_servers() as servers:
        yield servers


@pytest.fixture
def desk(servers: MailServers, tmp_path: Path) -> Iterator[MailDesk]:
    refunds: list[Json] = []
    with serving(back_office(refunds)) as office:
        yield MailDesk(servers, tmp_path, office, refunds)
    servers.outgoing.acknowledging.set()
    assert [servers.outgoing.next().as_string() for _ in range(servers.outgoing.mails.qsize())] == []


def test_a_refund_through_a_kill(desk: MailDesk) -> None:
    desk.put(letter("Refund INV-7", "This is from before Baton.", "old@example.com"))
    desk.site.variables["RUST_LOG"] = "trace"
    with desk.serve() as baton:
        question = desk.signed_in()
        assert question.get_content() == (
            "Hello,\n\nI have found INV-1.\n\nShall I refund INV-1?\n\n"
            "You can reply with one of these:\n- Yes\n- No\n\n-- \nAcme Support\n"
        )
        assert (question["Subject"], question["Auto-Submitted"]) == ("Re: Please refund INV-1", "auto-replied")
        assert (question["Delivered-To"], len(question["References"].split())) == (CUSTOMER, 5)
        eventually(lambda: baton.items("/v1/deliveries") == [])
        baton.process.kill()
    yes = reply(question, "Yes")
    desk.put(yes)
    with desk.serve() as baton:
        assert "INV-1 is refunded." in desk.outgoing.next().get_content()
        # A second copy, as one sent to two of the desk's addresses makes.
        desk.deliver(b"Received: from elsewhere\n" + yes.as_bytes())
        desk.sent_nothing_more()
        assert conversation_with(baton)["status"] == "resolved"
    assert desk.refunds == [{"invoice": "INV-1", "customer": "cus_1"}]
    assert desk.unseen() == 1
    assert PASSWORD not in desk.log() and "charged twice" not in desk.log()


def test_a_reply_in_doubt_is_not_sent_again(desk: MailDesk) -> None:
    desk.configure(timeout="3s")
    with desk.serve() as baton:
        question = desk.signed_in()
        desk.outgoing.acknowledging.clear()
        desk.ask(reply(question, "Yes"), "INV-1 is refunded.")
        baton.process.kill()
    desk.outgoing.acknowledging.set()
    with desk.serve() as baton:
        assert "passed this to a person" in desk.outgoing.next().get_content()
        [failed] = baton.items("/v1/failed-deliveries")
        assert (failed["type"], failed["outcome_unknown"], escalations(baton)) == ("reply", True, ["undelivered"])
    assert len(desk.refunds) == 1


def test_each_mail_is_taken_once_through_kills_and_by_two_servers(desk: MailDesk) -> None:
    senders = [f"customer-{number}@example.com" for number in range(60)]
    with desk.serve():
        pass
    for sender in senders:
        # Automatic mail gets no reply, so none is left in doubt.
        desk.put(letter("News", "Nothing new.", sender, Precedence="bulk"))
    for left in [55, 45, 35]:
        with (desk.folder / "log").open("a") as log, desk.site.serve(log=log) as baton:
            eventually(lambda: desk.unseen() <= left)  # noqa: B023
            baton.process.kill()
    with desk.serve() as baton, desk.serve():
        for sender in senders[:10]:
            desk.put(letter("Help", FOR_A_PERSON, f"new-{sender}"))
        answered = sorted(desk.outgoing.next()["Delivered-To"] for _ in range(10))
        assert answered == [f"new-{sender}" for sender in senders[:10]]
        eventually(lambda: desk.unseen() == 0)
        assert all(len(transcript(baton, sender)) == 1 for sender in senders)


@pytest.mark.parametrize("keeps_times", [True, False])
def test_a_renumbered_folder_brings_no_mail_back(desk: MailDesk, keeps_times: bool) -> None:
    desk.mail_folder = "Support"
    desk.configure()
    with desk.servers.sign_in(desk.user) as client:
        client.create("Support")
    old = letter("Old", FOR_A_PERSON, "old@example.com", Date=formatdate(time.time() - 600))
    desk.put(old, seconds_ago=600)
    with desk.serve():
        # A mail's times are in whole seconds, and these are to be after the first connection.
        taken = letter("Taken", FOR_A_PERSON, Date=formatdate(time.time() + 2))
        desk.ask(taken, "a person")
    with desk.servers.sign_in(desk.user) as client:
        client.delete("Support")
        client.create("Support")
    missed = letter("Missed", FOR_A_PERSON, "missed@example.com", Date=formatdate(time.time() + 2))
    desk.put(missed, seconds_ago=-2)
    desk.put(old, seconds_ago=600 if keeps_times else -2)
    desk.put(taken, seconds_ago=0 if keeps_times else -2)
    with desk.serve() as baton:
        assert desk.outgoing.next()["In-Reply-To"] == missed["Message-ID"]
        desk.sent_nothing_more()
        assert len(transcript(baton)) == 2 and len(baton.items("/v1/conversations")) == 3
    assert "renumbered" in desk.log()


def test_a_stranger_who_knows_the_ids_gets_a_conversation_of_their_own(desk: MailDesk) -> None:
    with desk.serve() as baton:
        question = desk.signed_in()
        before = transcript(baton)
        for stranger, mail in [
            ("a@example.net", reply(question, "Yes, refund INV-1", "a@example.net")),
            ("b@example.net", reply(question, "Yes, refund INV-1", CUSTOMER, Reply_To="b@example.net")),
        ]:
            assert desk.ask(mail, "email address")["Delivered-To"] == stranger
            assert conversation_with(baton, stranger)["customer"] is None
        assert transcript(baton) == before
    assert desk.refunds == []


@pytest.mark.parametrize(
    "forgery", [{"To": "support@acme.example"}, {"Authentication_Results": "mx.acme.example; dmarc=fail"}]
)
def test_a_forged_sender_agrees_to_nothing(desk: MailDesk, forgery: dict[str, str]) -> None:
    with desk.serve() as baton:
        told = desk.ask(reply(desk.signed_in(), "Yes", **forgery), "passed this to a person")
        assert (told["Delivered-To"], escalations(baton)) == (CUSTOMER, ["unverified_sender"])
        assert ("note", "Yes") in transcript(baton)
    assert desk.refunds == []


def test_a_yes_to_an_earlier_question_is_asked_again(desk: MailDesk) -> None:
    desk.configure(plus_addressing=False)
    with desk.serve():
        first = desk.signed_in()
        assert first["Reply-To"] is None
        second = desk.ask(reply(first, "No, I meant INV-2"), "Shall I refund INV-2?")
        desk.ask(reply(first, "Yes"), "Shall I refund INV-2?")
    # These two are taken together, so the yes arrives while Baton is working.
    desk.put(reply(second, "Why?"))
    desk.put(reply(first, "Yes"))
    with desk.serve() as baton:
        eventually(lambda: desk.unseen() == 0 and conversation_with(baton)["status"] == "waiting_for_customer")
        eventually(lambda: baton.items("/v1/deliveries") == [])
        while not desk.outgoing.mails.empty():
            assert "Shall I refund INV-2?" in desk.outgoing.next().get_content()
        assert desk.refunds == []
        desk.ask(reply(second, "Yes"), "INV-2 is refunded.")


def test_staff_reply_in_the_thread_and_hear_of_a_refusal(desk: MailDesk) -> None:
    with desk.serve() as baton:
        desk.outgoing.refusals.append("451 Try later")
        subject = "=?utf-8?q?Gr=C3=B6=C3=9Fe=0D=0ABcc:_x@example.net?="
        desk.put(f"From: {CUSTOMER}\nSubject: {subject}\n\n{FOR_A_PERSON}\n".encode())
        assert "a person" in desk.outgoing.next().get_content()
        messages = f"/v1/conversations/{conversation_with(baton)['id']}/messages"
        baton.post(messages, role="note", text="Between us")
        baton.post(messages, role="agent", text="Grüße\n.\nfrom the team")
        mail = desk.outgoing.next()
        assert mail.get_content() == "Grüße\n.\nfrom the team\n\n-- \nAcme Support\n"
        assert (mail["Subject"], mail["Bcc"], mail["Auto-Submitted"]) == ("Re: Größe Bcc: x@example.net", None, None)
        desk.deliver(reply(mail, "Please refund INV-1"))
        assert transcript(baton)[-1] == ("customer", "Please refund INV-1")

        desk.outgoing.refusals.append(f"550 <{CUSTOMER}>: no such user")
        baton.post(messages, role="agent", text="Are you there?")
        eventually(lambda: escalations(baton) == ["customer_asked", "undelivered"])
        assert conversation_with(baton)["status"] == "waiting_for_owner"
    assert CUSTOMER not in desk.log()


def bounce_of(mail: EmailMessage) -> EmailMessage:
    bounce = letter("Undelivered Mail Returned to Sender", "No such user.", "MAILER-DAEMON@example.com")
    bounce.add_attachment(mail)
    return bounce


def test_a_bounce_reaches_a_person_and_no_program_is_answered(desk: MailDesk) -> None:
    with desk.serve() as baton:
        question = desk.ask(letter("Refund", "Please."), "Which invoice")
        desk.deliver(reply(question, "I am away.", Auto_Submitted="auto-replied"))
        assert escalations(baton) == []
        desk.deliver(bounce_of(question))
        assert (escalations(baton), conversation_with(baton)["owner"]["name"]) == (["undelivered"], "human")

        for mail in [
            bounce_of(letter("Not one of Baton's", "Hello.")),
            letter("From a web form", "Please refund INV-1", "no-reply@forms.example"),
            letter("From the desk itself", "Please refund INV-1", "Support@acme.example"),
        ]:
            desk.deliver(mail)
        desk.put(letter("Answered by hand", "Please refund INV-1", "c@example.com"), flags="\\Seen \\Answered")
        desk.deliver(question)
        desk.sent_nothing_more()
        assert len(baton.items("/v1/conversations?status=waiting_for_owner")) == 6


def test_a_program_that_passes_for_a_person_is_cut_off(desk: MailDesk) -> None:
    desk.configure("[limits]\nmails_per_sender_per_hour = 2")
    with desk.serve() as baton:
        for _ in range(2):
            desk.ask(letter("Your refund ticket", "We got your mail."), "Which invoice")
        desk.deliver(letter("Your refund ticket", "We got your mail."))
        desk.deliver(letter("", ""))
        desk.sent_nothing_more()
        assert len(baton.items("/v1/conversations?status=waiting_for_owner")) == 3


def test_mail_that_only_looks_automatic_is_answered(desk: MailDesk) -> None:
    group = {"List_Id": "<support.acme.example>", "Precedence": "list"}
    with desk.serve():
        desk.deliver(letter("Refund", "Please.", List_Post="<mailto:other@acme.example>", **group))
        desk.ask(letter("Refund", "Please.", List_Post="<mailto:support@acme.example>", **group), "Which invoice")
        desk.ask(letter("Refund", "Please.", "bruno.reply@example.com"), "Which invoice")


def test_a_reply_that_waits_is_dropped_at_a_takeover(desk: MailDesk) -> None:
    desk.outgoing.refusals.append("451 Try later")
    desk.configure(retry=["1h"])
    with desk.serve() as baton:
        desk.deliver(letter("Refund", "Please."))
        eventually(lambda: any(delivery["attempts"] for delivery in baton.items("/v1/deliveries")))
        baton.post(f"/v1/conversations/{conversation_with(baton)['id']}/handoffs", to="human", message="Mine.")
        baton.post("/v1/deliveries/send")
        eventually(lambda: baton.items("/v1/deliveries") == [])
        desk.sent_nothing_more()


def test_attachments_are_kept_within_limits(desk: MailDesk) -> None:
    desk.configure("[limits]\nbody_bytes = 100000")
    receipt = bytes(range(256)) * 40
    mail = letter("Receipts", FOR_A_PERSON)
    mail.add_attachment(receipt, "application", "pdf", filename="Quittung ä.pdf")
    mail.add_attachment(receipt * 20, "image", "png", filename="large.png")
    nested = b"From: deep@example.com\nSubject: Deep\n" + b"Content-Type: message/rfc822\n\n" * 50
    latin = b"From: latin@example.com\nContent-Type: text/plain; charset=iso-8859-1\n\nGr\xf6\xdfe: refund it\n"
    with desk.serve() as baton:
        desk.ask(mail, "a person")
        [attached] = baton.happened(conversation_with(baton)["id"], "message.files_attached")
        kept, too_large = attached["files"]
        assert (kept["name"], too_large["name"], too_large["artifact_id"]) == ("Quittung ä.pdf", "large.png", None)
        assert base64.b64decode(baton.get(f"/v1/artifacts/{kept['artifact_id']}")["content"]) == receipt

        for raw, expected in [(nested, "passed this to a person"), (latin, "Which invoice")]:
            desk.put(raw)
            assert expected in desk.outgoing.next().get_content()
        assert "“Deep” is only in the mailbox" in transcript(baton, "deep@example.com")[0][1]
        assert transcript(baton, "latin@example.com")[0] == ("customer", "Größe: refund it")


def test_oauth_and_starttls(desk: MailDesk, servers: MailServers) -> None:
    desk.user = "oauth@acme.example"
    client = f"token_url = '{servers.token_url}'\nclient_id = 'baton'\nclient_secret = 's'"
    desk.configure(
        f"[oauth.mail]\n{client}\nrefresh_token = '{REFRESH_TOKEN}'",
        oauth="mail",
        password=None,
        imap=f"imap://127.0.0.1:{servers.imap}",
        smtp=f"smtp://127.0.0.1:{servers.smtp}",
    )
    with desk.serve():
        desk.sent_nothing_more()
        revoked = servers.tokens.pop()
        desk.sent_nothing_more()
    assert len(servers.tokens) == 1 and revoked not in desk.log()


def test_check_names_what_is_wrong(desk: MailDesk) -> None:
    checked = desk.site.run("check", "--connect")
    assert checked.returncode == 0 and "IMAP server: answers\n  SMTP server: answers" in checked.stdout
    desk.configure(password="a-wrong-password")
    assert desk.site.run("check", "--connect").stdout.count(f"signing in as {desk.user} failed") == 2
    desk.configure()
    del desk.site.variables["SSL_CERT_FILE"]
    assert desk.site.run("check", "--connect").stdout.count("invalid peer certificate") == 2
    faults: list[tuple[dict[str, str | None], str]] = [
        ({"imap": f"imaps://me:{PASSWORD}@mail.example"}, 'write "imaps://HOST" for TLS'),
        ({"password": None}, "give `password` or `oauth`"),
        ({"smtp_username": "apikey"}, "give both"),
    ]
    for settings, complaint in faults:
        desk.configure("", **settings)
        assert complaint in desk.site.run("check").stderr
