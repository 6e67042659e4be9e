"""Works the stand-ins for Zendesk and Slack as their users would, and reads what they hold. See README.md here."""

from typing import Any

from refunds.sandbox.client import ControlClient
from refunds.sandbox.server.service import PostFault
from refunds.sandbox.server.zendesk import CLIENT_ID

Json = dict[str, Any]


class ServiceClient(ControlClient):
    def set_webhook(self, secret: str, url: str = "") -> None:
        self._call("set_webhook", secret=secret, url=url)

    def set_switches(self, **overrides: object) -> None:
        self._call("set_switches", overrides=overrides)

    def arm(self, *faults: PostFault | str | None) -> None:
        for fault in faults:
            self._call("arm", fault=fault)

    def release(self) -> list[int]:
        """Let the posts that were held up arrive. Returns their statuses."""
        return list(self._call("release"))

    def take_calls(self) -> list[Json]:
        """The `body` and `headers` of each webhook that has not been sent."""
        return list(self._call("take_calls"))

    def requests(self) -> list[Json]:
        return list(self._call("requests"))

    def reset(self) -> None:
        self._call("reset")


class ZendeskClient(ServiceClient):
    """An author is the fields of a user, with at least `email`."""

    def __init__(self, url: str, api_key: str) -> None:
        super().__init__(f"{url.rstrip('/')}/zendesk", api_key)
        self.secrets = {"client_id": CLIENT_ID, "client_secret": api_key}

    def open_ticket(self, author: Json, subject: str, text: str, about: Json | None = None, **fields: object) -> int:
        return int(
            self._call("open_ticket", author=author, subject=subject, text=text, about=about or {}, fields=fields)
        )

    def comment(self, ticket_id: int, author: Json, text: str, *, is_public: bool = True, **about: object) -> None:
        self._call("comment", ticket_id=ticket_id, author=author, text=text, is_public=is_public, about=about)

    def change_ticket(self, ticket_id: int, **fields: object) -> None:
        self._call("change_ticket", ticket_id=ticket_id, fields=fields)

    def tickets(self) -> list[Json]:
        return list(self._call("tickets"))

    def revoke_tokens(self) -> None:
        self._call("revoke_tokens")


class SlackClient(ServiceClient):
    def __init__(self, url: str, api_key: str) -> None:
        super().__init__(f"{url.rstrip('/')}/slack", api_key)
        self.secrets = {"bot_token": f"xoxb-{api_key}"}

    def put_user(self, user: str, **fields: object) -> None:
        self._call("put_user", user=user, fields=fields)

    def channel(self) -> Json:
        return dict(self._call("channel"))

    def click(self, user: str, action_id: str, value: str) -> None:
        self._call("click", user=user, action_id=action_id, value=value)

    def submit(self, user: str, **answers: str) -> None:
        self._call("submit", user=user, answers=answers)

    def close_dialogues(self, user: str) -> None:
        self._call("close_dialogues", user=user)

    def type_command(self, user: str, text: str) -> None:
        self._call("type_command", user=user, text=text)

    def delete_message(self, ts: str) -> None:
        self._call("delete_message", ts=ts)
