"""No column can hold a customer's details without someone having decided what erasure does to it."""

from django.apps import apps
from django.db import connection, models

from ledger.db.signed import Signed
from tests.refunds.compliance.privacy.columns import ERASED, NOT_PERSONAL, OF_MEMBERS

HOLD_NO_TEXT = (
    models.IntegerField,
    models.FloatField,
    models.BooleanField,
    models.DateField,
    models.DurationField,
    models.UUIDField,
)
OF_EVERY_SIGNED_ROW = ("actor_id", "row_signature")


def listed(*lists):
    return [(model, name) for each in lists for model, names in each.items() for name in names.split()]


def text_columns(model):
    for field in model._meta.concrete_fields:
        element = getattr(field, "base_field", field)
        is_standard = issubclass(model, Signed) and field.name in OF_EVERY_SIGNED_ROW
        if not (field.is_relation or element.choices or isinstance(element, HOLD_NO_TEXT) or is_standard):
            yield model._meta.label, field.name


def test_every_text_column_is_declared_once_as_erased_or_as_free_of_customers_data():
    live = [each for each in apps.get_models() if not each._meta.proxy and not hasattr(each, "instance_type")]
    found = {column for model in live for column in text_columns(model)}
    declared = listed(ERASED, NOT_PERSONAL, OF_MEMBERS)
    assert found - set(declared) == set(), "Declare these in columns.py, beside this test."
    assert sorted(declared) == sorted(found)


def test_no_permanent_row_has_a_column_with_personal_data():
    for label, name in listed(ERASED, OF_MEMBERS):
        model = apps.get_model(label)
        assert not issubclass(model, Signed), f"{label} is append-only."
        if hasattr(model._meta, "simple_history_manager_attribute"):
            assert name not in [each.name for each in model.history.model.tracked_fields], f"{label}.{name}"


def test_no_table_escapes_these_lists_by_having_no_model(database):
    modelled = {each._meta.db_table for each in apps.get_models(include_auto_created=True)}
    # The cache counts members' sign-in attempts.
    assert set(connection.introspection.table_names()) - modelled == {"django_migrations", "console_cache"}
