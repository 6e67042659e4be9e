import pytest
from django.utils import timezone

from refunds.channels import connecting
from tests.refunds.channels import mail_servers as servers
from tests.refunds.channels.scene import Channels
from tests.refunds.notices.conftest import dns, receiver  # noqa: F401
from tests.refunds.notices.servers import LOOPBACK
from tests.support.world import SET_UP


@pytest.fixture
def channels(world, time_machine):
    time_machine.move_to(timezone.now())
    return Channels(world, time_machine)


@pytest.fixture(scope="module")
def running_mail_servers():
    with servers.mail_servers() as running:
        yield running


@pytest.fixture
def post_office(running_mail_servers, dns, settings, monkeypatch):  # noqa: F811
    running_mail_servers.empty()
    dns[servers.HOST], settings.PRIVATE_DESTINATIONS = [LOOPBACK], [servers.HOST]
    monkeypatch.setenv("SSL_CERT_FILE", str(running_mail_servers.authority))
    return running_mail_servers


@pytest.fixture
def connect_mailbox(world, post_office):
    def connect(password=servers.PASSWORD, **options):
        usual = {"address": "refunds@shop.example", "authserv_id": servers.AUTHSERV_ID, "replies": "automatic"}
        usual |= {"imap": f"{servers.HOST}:{post_office.imap_port}", "smtp": f"{servers.HOST}:{post_office.smtp_port}"}
        secrets = {"username": "refunds", "password": password}
        return connecting.connect(
            shop=world.shop, kind="email", name="email", options=usual | options, secrets=secrets, actor=SET_UP
        )[0]

    return connect
