"""Dovecot and Exim on loopback, as an ordinary user. Exim delivers every address to a folder that Dovecot serves."""

import email
import grp
import imaplib
import os
import pwd
import smtplib
import ssl
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from email import policy
from pathlib import Path

import trustme

from refunds.local.ports import LOOPBACK, Ports
from refunds.local.programs import server_account
from tests.support.debian import listens, require
from tests.support.waiting import wait_for

HOST, AUTHSERV_ID, PASSWORD = "mail.test", "mx.mail.test", "open sesame"

DOVECOT = """
base_dir = {folder}/run
state_dir = {folder}/state
log_path = {folder}/dovecot.log
protocols = imap
listen = {loopback}
default_internal_user = {user}
default_internal_group = {group}
default_login_user = {user}
first_valid_uid = 1
ssl = required
ssl_cert = <{folder}/server.pem
ssl_key = <{folder}/server.pem
auth_failure_delay = 0
mail_location = maildir:{folder}/mail/%u
passdb {{
  driver = static
  args = password=%{{env:PASSWORD}}
}}
import_environment = PASSWORD
userdb {{
  driver = static
  args = uid={user} gid={group} home={folder}/mail/%u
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
    port = 0
  }}
  inet_listener imaps {{
    port = {imap}
  }}
}}
"""
# With no DNS there is no DMARC to check. Whoever has signed in stands for a sender who passes it.
EXIM = r"""
primary_hostname = {host}
spool_directory = {folder}/spool
log_file_path = {folder}/exim-%s.log
pid_file_path = {folder}/exim.pid
exim_user = {user}
exim_group = {group}
keep_environment =
local_interfaces = {loopback}
daemon_smtp_ports = {smtp}
tls_certificate = {folder}/server.pem
tls_advertise_hosts = *
acl_smtp_rcpt = ${{if eq{{$local_part}}{{nobody}}{{deny}}{{accept}}}}
acl_smtp_data = data
begin acl
data:
  accept add_header = :at_start:Authentication-Results: {authserv_id}; \
    dmarc=${{if def:authenticated_id{{pass}}{{fail}}}} header.from=${{domain:$h_from:}}
begin routers
gone:
  driver = redirect
  local_parts = gone
  allow_fail
  data = :fail: No such mailbox
here:
  driver = accept
  transport = maildir
begin transports
maildir:
  driver = appendfile
  maildir_format
  return_path_add
  envelope_to_add
  directory = {folder}/mail/${{if eq{{$local_part}}{{refunds}}{{refunds}}{{customers}}}}
begin authenticators
plain:
  driver = plaintext
  public_name = PLAIN
  server_advertise_condition = ${{if def:tls_in_cipher}}
  server_condition = ${{if eq{{$auth3}}{{{password}}}}}
  server_set_id = $auth2
"""


class MailServers:
    """The shop's mailbox is refunds@, and any other address goes to one for all customers. Mail to gone@ bounces."""

    def __init__(self, folder, imap_port, smtp_port):
        self.folder, self.imap_port, self.smtp_port = folder, imap_port, smtp_port
        self.authority = folder / "authority.pem"
        self.tls = ssl.create_default_context(cafile=self.authority)

    def deliver(self, message, *, is_genuine=True, envelope="sender@example.com"):
        before = len(self._files("refunds"))
        with smtplib.SMTP(LOOPBACK, self.smtp_port) as client:
            client.starttls(context=self.tls)
            if is_genuine:
                client.login("sender", PASSWORD)
            client.sendmail(envelope, ["refunds@shop.example"], message.as_bytes(policy=policy.SMTP))
        self.wait_until_the_shop_has(before + 1)

    def wait_until_the_shop_has(self, count):
        wait_for(lambda: len(self._files("refunds")) >= count)

    def append(self, raw):
        """What no mail server would pass on as it is."""
        with self.imap() as client:
            assert client.append("INBOX", None, None, raw)[0] == "OK"

    def to_customers(self):
        """Once Exim has delivered all that it has taken."""
        wait_for(lambda: not list(self.folder.glob("spool/input/*-H")))
        return [email.message_from_bytes(each.read_bytes(), policy=policy.default) for each in self._files("customers")]

    def renumber(self):
        """As when a mailbox moves to another server."""
        with self.imap() as client:
            validity = int(client.status("INBOX", "(UIDVALIDITY)")[1][0].split()[-1].rstrip(b")"))
        config = ["-c", self.folder / "dovecot.conf"]
        asked = ["mailbox", "update", "-u", "refunds", "--uid-validity", str(validity + 1), "INBOX"]
        subprocess.run(["doveadm", *config, *asked], check=True, env=self.env, **self.who)

    def empty(self):
        for each in (*self._files("refunds"), *self._files("customers")):
            each.unlink()

    @contextmanager
    def imap(self):
        with imaplib.IMAP4_SSL(LOOPBACK, self.imap_port, ssl_context=self.tls) as client:
            client.login("refunds", PASSWORD)
            yield client

    def _files(self, name):
        found = [each for part in ("new", "cur") for each in self.folder.glob(f"mail/{name}/{part}/*")]
        return sorted(found, key=lambda each: each.stat().st_mtime_ns)


@contextmanager
def mail_servers():
    dovecot, exim, account, ports = require("dovecot"), require("exim4"), server_account(), Ports()
    uid, gid = (account.uid, account.gid) if account else (os.getuid(), os.getgid())
    with ExitStack() as stack:
        stack.callback(ports.release)
        folder, authority = (
            Path(stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))),
            trustme.CA(),
        )
        authority.cert_pem.write_to_path(folder / "authority.pem")
        authority.issue_cert(HOST, LOOPBACK).private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
        servers = MailServers(folder, ports.preferably(), ports.preferably())
        names = {
            "folder": folder,
            "user": pwd.getpwuid(uid).pw_name,
            "group": grp.getgrgid(gid).gr_name,
            "loopback": LOOPBACK,
        }
        (folder / "dovecot.conf").write_text(DOVECOT.format(imap=servers.imap_port, **names))
        about = {"smtp": servers.smtp_port, "host": HOST, "authserv_id": AUTHSERV_ID, "password": PASSWORD}
        (folder / "exim.conf").write_text(EXIM.format(**about, **names))
        for each in (folder, *folder.iterdir()):
            os.chown(each, uid, gid)
        servers.who = {"user": uid, "group": gid, "extra_groups": []} if account else {}
        servers.env = {"PATH": os.defpath, "PASSWORD": PASSWORD}
        for command, port in (
            ([dovecot, "-F", "-c", folder / "dovecot.conf"], servers.imap_port),
            ([exim, "-bdf", "-C", folder / "exim.conf"], servers.smtp_port),
        ):
            process = stack.enter_context(subprocess.Popen(command, cwd=folder, env=servers.env, **servers.who))
            stack.callback(process.terminate)
            wait_for(lambda: process.poll() is not None or listens(port))  # noqa: B023
            assert process.poll() is None, f"{command[0]} did not start."
        yield servers
