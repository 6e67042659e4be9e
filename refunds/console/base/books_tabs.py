"""The pages of the Books section, and who may open them."""

from django.utils.translation import gettext_lazy

from approvals.models import Role

# They also read Reports and History.
READERS = (Role.SUPERVISOR, Role.FINANCE, Role.ADMIN)
KEEPERS = (Role.FINANCE, Role.ADMIN)

TABS = [
    ("close", gettext_lazy("Close"), READERS),
    ("owed", gettext_lazy("Customers owed"), READERS),
    ("statements", gettext_lazy("Statements"), READERS),
    ("duplicates", gettext_lazy("Duplicates"), READERS),
    ("import_orders", gettext_lazy("Import orders"), KEEPERS),
    ("syncs", gettext_lazy("Sync orders"), KEEPERS),
    ("audit", gettext_lazy("Audit"), KEEPERS),
]
