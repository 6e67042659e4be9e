"""Fill in a page's form as a browser without JavaScript would, and scenes that the settings' tests share."""

import re
from html import unescape
from html.parser import HTMLParser

from django.contrib.sessions.models import Session

from approvals.admin import membership
from approvals.models import User
from tests.support.world import PASSWORD, SET_UP

HOSTILE = "<img src=x onerror=alert(1)>\"'&{0}%s"


class OpenPage:
    """Keeps the forms as they were when it was opened, like a tab that is left open."""

    def __init__(self, client, response):
        self.client, self.path = client, response.request["PATH_INFO"]
        self._forms = _Forms()
        self._forms.feed(response.content.decode())

    def press(self, button, **typed):
        """Returns the page that the browser ends on. False clears a checkbox."""
        ((form, extra),) = [(form, extra) for form in self._forms.found for label, extra in form["buttons"]
                            if " ".join("".join(label).split()) == button]  # fmt: skip
        assert set(typed) <= form["names"], f"The form has no {set(typed) - form['names']}."
        data = {name: value for name, value in {**form["values"], **extra, **typed}.items() if value is not False}
        return self.client.post(form["action"] or self.path, data, follow=True)

    def values_for(self, path, name="", button=None):
        """What the first form that goes to this path holds. A page with several names them, or their buttons."""
        fitting = [
            form
            for form in self._forms.found
            if (form["action"] or self.path).partition("?")[0] == path.partition("?")[0]
            and form["values"].get("form", name) == name
            and "csrfmiddlewaretoken" in form["values"]
        ]
        pressed = [form for form in fitting if any(button in extra.items() for _label, extra in form["buttons"])]
        return next((form["values"] for form in pressed + fitting), {})


def open_page(client, path):
    response = client.get(path)
    assert response.status_code == 200
    return OpenPage(client, response)


def submit(client, path, button="Save", **typed):
    return open_page(client, path).press(button, **typed)


def shown_once(response):
    found = re.search(r'shown-once.*?class="copy-value">(.*?)<', response.content.decode(), re.S)
    return found and unescape(found[1])


def stored_sessions():
    return str([(each.session_data, each.get_decoded()) for each in Session.objects.all()])


def confirm_password(client, response):
    assert response.request["PATH_INFO"] == "/accounts/reauthenticate/"
    (button,) = [label for form in OpenPage(client, response)._forms.found for label, _ in form["buttons"]]
    return OpenPage(client, response).press("".join(button).strip(), password=PASSWORD)


def new_shop(slug="corner", **details):
    """A shop with nothing but its admin, who is returned."""
    shop = membership.open_shop(slug=slug, name="Corner Shop", actor=SET_UP, **details)
    user = User(email=f"owner@{slug}.example", name="Owner")
    user.set_password(PASSWORD)
    user.save()
    return membership.enrol(shop=shop, user=user, roles=["admin"], actor=SET_UP)


class _Forms(HTMLParser):
    def __init__(self):
        super().__init__()
        self.found, self._form, self._text, self._select = [], None, None, None

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        name = given.get("name")
        if tag == "form":
            self._form = {"action": given.get("action"), "values": {}, "names": set(), "buttons": []}
            self.found.append(self._form)
        if not self._form:
            return
        values = self._form["values"]
        self._form["names"].add(name)
        if tag == "input" and name and "disabled" not in given:
            if given.get("type") not in ("checkbox", "radio"):
                values[name] = given.get("value", "")
            elif "checked" in given:
                values.setdefault(name, []).append(given.get("value", "on"))
        elif tag == "select":
            self._select = name
        elif tag == "option" and ("selected" in given or self._select not in values):
            values[self._select] = given["value"]
        elif tag == "textarea":
            self._text = values[name] = []
        elif tag == "button":
            self._text = []
            self._form["buttons"].append((self._text, {name: given.get("value", "")} if name else {}))

    def handle_data(self, data):
        if self._text is not None:
            self._text.append(data)

    def handle_endtag(self, tag):
        if tag in ("textarea", "button"):
            self._text = None
        elif tag == "form":
            self._form = None
