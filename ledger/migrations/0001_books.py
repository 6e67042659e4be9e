import uuid

import django.contrib.postgres.constraints
import django.contrib.postgres.fields
import django.contrib.postgres.fields.ranges
import django.contrib.postgres.indexes
import django.contrib.postgres.search
import django.db.models.deletion
import django.db.models.expressions
import django.db.models.functions.text
import django.utils.timezone
import pgtrigger.compiler
import simple_history.models
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Shop",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("slug", models.SlugField(unique=True)),
                ("name", models.CharField(max_length=100)),
                ("currency", models.CharField(default="USD", max_length=3)),
                ("time_zone", models.CharField(default="UTC", max_length=64)),
                ("locale", models.CharField(default="en", max_length=20)),
                ("support_email", models.EmailField(blank=True, max_length=254)),
                ("unknown_burst_limit", models.PositiveIntegerField(blank=True, default=10, null=True)),
                ("orders_checked_on", models.DateField(null=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="HistoricalShop",
            fields=[
                ("id", models.BigIntegerField(auto_created=True, blank=True, db_index=True, verbose_name="ID")),
                (
                    "actor_kind",
                    models.CharField(
                        choices=[
                            ("person", "Person"),
                            ("agent", "Agent"),
                            ("integration", "Shop system"),
                            ("worker", "Worker"),
                            ("processor", "Processor"),
                            ("operator", "Command line"),
                        ],
                        max_length=16,
                    ),
                ),
                ("actor_id", models.CharField(max_length=64)),
                ("row_signature", models.CharField(editable=False, max_length=100)),
                ("slug", models.SlugField(db_index=False)),
                ("name", models.CharField(max_length=100)),
                ("currency", models.CharField(default="USD", max_length=3)),
                ("time_zone", models.CharField(default="UTC", max_length=64)),
                ("locale", models.CharField(default="en", max_length=20)),
                ("support_email", models.EmailField(blank=True, max_length=254)),
                ("unknown_burst_limit", models.PositiveIntegerField(blank=True, default=10, null=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("history_user_id", models.BigIntegerField(null=True)),
                ("history_change_reason", models.TextField()),
                ("history_id", models.BigAutoField(editable=False, primary_key=True, serialize=False)),
                ("history_date", models.DateTimeField(db_index=True)),
                (
                    "history_type",
                    models.CharField(choices=[("+", "Created"), ("~", "Changed"), ("-", "Deleted")], max_length=1),
                ),
            ],
            options={
                "verbose_name": "historical shop",
                "verbose_name_plural": "historical shops",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
                "triggers": [
                    pgtrigger.compiler.Trigger(
                        name="append_only",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="RAISE EXCEPTION 'append_only: these rows are a permanent record' USING ERRCODE = 'check_violation';",
                            hash="471ccc596bf6497e6af808c09e043de2d2c8ddd2",
                            operation="UPDATE OR DELETE",
                            pgid="pgtrigger_append_only_eff25",
                            table="ledger_historicalshop",
                            when="BEFORE",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="never_truncated",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="RAISE EXCEPTION 'never_truncated: these rows are a permanent record' USING ERRCODE = 'check_violation';",
                            hash="d8562316d45b422a8816f012f5a0ca3cc0fa4504",
                            level="STATEMENT",
                            operation="TRUNCATE",
                            pgid="pgtrigger_never_truncated_6d8fd",
                            table="ledger_historicalshop",
                            when="BEFORE",
                        ),
                    ),
                ],
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="RateBucket",
            fields=[
                ("key", models.CharField(max_length=100, primary_key=True, serialize=False)),
                ("drained_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Account",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.SlugField()),
                ("processor", models.CharField(max_length=40)),
                ("mode", models.CharField(choices=[("test", "Test"), ("live", "Live")], max_length=4)),
                ("base_url", models.URLField(blank=True)),
                ("encrypted_key", models.TextField(blank=True)),
                ("encrypted_webhook_secrets", models.TextField(blank=True)),
                ("webhook_id", models.UUIDField(default=uuid.uuid4, unique=True)),
                ("requests_per_second", models.PositiveIntegerField(blank=True, null=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("due_at", models.DateTimeField(null=True)),
                ("passed_at", models.DateTimeField(null=True)),
                ("deep_passed_at", models.DateTimeField(null=True)),
                (
                    "shop",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="accounts", to="ledger.shop"
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("shop", "name"), name="account_name_is_unique")],
                "triggers": [
                    pgtrigger.compiler.Trigger(
                        name="fixed_columns",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            condition="WHEN (ROW(OLD.shop_id, OLD.processor, OLD.mode) IS DISTINCT FROM ROW(NEW.shop_id, NEW.processor, NEW.mode))",
                            func="RAISE EXCEPTION 'fixed_columns: shop_id, processor, mode never change' USING ERRCODE = 'check_violation';",
                            hash="8fa4e35765d1a1e0253e84a0dd88a872e8086a60",
                            operation="UPDATE",
                            pgid="pgtrigger_fixed_columns_ccc9e",
                            table="ledger_account",
                            when="BEFORE",
                        ),
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Customer",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("external_id", models.CharField(blank=True, max_length=200)),
                ("email", models.EmailField(blank=True, max_length=254)),
                ("name", models.CharField(blank=True, max_length=200)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "shop",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="customers", to="ledger.shop"
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(
                        models.F("shop"),
                        django.contrib.postgres.indexes.OpClass(
                            django.db.models.functions.text.Upper("email"), name="text_pattern_ops"
                        ),
                        name="customer_by_email",
                    ),
                    django.contrib.postgres.indexes.GinIndex(
                        django.contrib.postgres.search.SearchVector("name", config="simple"), name="customer_by_name"
                    ),
                ],
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("external_id", ""), _negated=True),
                        fields=("shop", "external_id"),
                        name="customer_id_is_unique",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Event",
            fields=[
                ("id", models.BigAutoField(primary_key=True, serialize=False)),
                ("name", models.CharField(max_length=40)),
                ("subject_id", models.CharField(max_length=64)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("due_at", models.DateTimeField(default=django.utils.timezone.now, null=True)),
                (
                    "shop",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="ledger.shop",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(condition=models.Q(("due_at__isnull", False)), fields=["due_at"], name="event_due")
                ],
                "triggers": [
                    pgtrigger.compiler.Trigger(
                        name="fixed_columns",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            condition="WHEN (ROW(OLD.shop_id, OLD.name, OLD.subject_id, OLD.created_at) IS DISTINCT FROM ROW(NEW.shop_id, NEW.name, NEW.subject_id, NEW.created_at))",
                            func="RAISE EXCEPTION 'fixed_columns: shop_id, name, subject_id, created_at never change' USING ERRCODE = 'check_violation';",
                            hash="b894de58a01074af525843cfc4b77250bd8f3c32",
                            operation="UPDATE",
                            pgid="pgtrigger_fixed_columns_a67e1",
                            table="ledger_event",
                            when="BEFORE",
                        ),
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="HistoricalAccount",
            fields=[
                ("id", models.BigIntegerField(auto_created=True, blank=True, db_index=True, verbose_name="ID")),
                (
                    "actor_kind",
                    models.CharField(
                        choices=[
                            ("person", "Person"),
                            ("agent", "Agent"),
                            ("integration", "Shop system"),
                            ("worker", "Worker"),
                            ("processor", "Processor"),
                            ("operator", "Command line"),
                        ],
                        max_length=16,
                    ),
                ),
                ("actor_id", models.CharField(max_length=64)),
                ("row_signature", models.CharField(editable=False, max_length=100)),
                ("name", models.SlugField(db_index=False)),
                ("processor", models.CharField(max_length=40)),
                ("mode", models.CharField(choices=[("test", "Test"), ("live", "Live")], max_length=4)),
                ("base_url", models.URLField(blank=True)),
                ("webhook_id", models.UUIDField(default=uuid.uuid4)),
                ("requests_per_second", models.PositiveIntegerField(blank=True, null=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("history_user_id", models.BigIntegerField(null=True)),
                ("history_change_reason", models.TextField()),
                ("history_id", models.BigAutoField(editable=False, primary_key=True, serialize=False)),
                ("history_date", models.DateTimeField(db_index=True)),
                (
                    "history_type",
                    models.CharField(choices=[("+", "Created"), ("~", "Changed"), ("-", "Deleted")], max_length=1),
                ),
                (
                    "shop",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="ledger.shop",
                    ),
                ),
            ],
            options={
                "verbose_name": "historical account",
                "verbose_name_plural": "historical accounts",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
                "triggers": [
                    pgtrigger.compiler.Trigger(
                        name="append_only",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="RAISE EXCEPTION 'append_only: these rows are a permanent record' USING ERRCODE = 'check_violation';",
                            hash="345549cc8a090fdd8f69ddd7daff037e7bc6c516",
                            operation="UPDATE OR DELETE",
                            pgid="pgtrigger_append_only_86451",
                            table="ledger_historicalaccount",
                            when="BEFORE",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="never_truncated",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="RAISE EXCEPTION 'never_truncated: these rows are a permanent record' USING ERRCODE = 'check_violation';",
                            hash="597fdc1996c90d956672095140c4a992490351d7",
                            level="STATEMENT",
                            operation="TRUNCATE",
                            pgid="pgtrigger_never_truncated_9d8b2",
                            table="ledger_historicalaccount",
                            when="BEFORE",
                        ),
                    ),
                ],
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="HistoricalCustomer",
            fields=[
                ("id", models.BigIntegerField(auto_created=True, blank=True, db_index=True, verbose_name="ID")),
                (
                    "actor_kind",
                    models.CharField(
                        choices=[
                            ("person", "Person"),
                            ("agent", "Agent"),
                            ("integration", "Shop system"),
                            ("worker", "Worker"),
                            ("processor", "Processor"),
                            ("operator", "Command line"),
                        ],
                        max_length=16,
                    ),
                ),
                ("actor_id", models.CharField(max_length=64)),
                ("row_signature", models.CharField(editable=False, max_length=100)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("history_user_id", models.BigIntegerField(null=True)),
                ("history_change_reason", models.TextField()),
                ("history_id", models.BigAutoField(editable=False, primary_key=True, serialize=False)),
                ("history_date", models.DateTimeField(db_index=True)),
                (
                    "history_type",
                    models.CharField(choices=[("+", "Created"), ("~", "Changed"), ("-", "Deleted")], max_length=1),
                ),
                (
                    "shop",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="ledger.shop",
                    ),
                ),
            ],
            options={
                "verbose_name": "historical customer",
                "verbose_name_plural": "historical customers",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
                "triggers": [
                    pgtrigger.compiler.Trigger(
                        name="append_only",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="RAISE EXCEPTION 'append_only: these rows are a permanent record' USING ERRCODE = 'check_violation';",
                            hash="be2a4ec2f659a5166f1c5b325c361843fb698710",
                            operation="UPDATE OR DELETE",
                            pgid="pgtrigger_append_only_d97d2",
                            table="ledger_historicalcustomer",
                            when="BEFORE",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="never_truncated",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="RAISE EXCEPTION 'never_truncated: these rows are a permanent record' USING ERRCODE = 'check_violation';",
                            hash="5c4a52f12e1d1e0fb030dec2ed38b46014403d3c",
                            level="STATEMENT",
                            operation="TRUNCATE",
                            pgid="pgtrigger_never_truncated_aeb3d",
                            table="ledger_historicalcustomer",
                            when="BEFORE",
                        ),
                    ),
                ],
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="Caps",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("count_per_day", models.PositiveIntegerField(blank=True, null=True)),
                ("per_refund_minor", models.JSONField(default=dict)),
                ("per_day_minor", models.JSONField(default=dict)),
                (
                    "account",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT, related_name="caps", to="ledger.account"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="HistoricalCaps",
            fields=[
                ("id", models.BigIntegerField(auto_created=True, blank=True, db_index=True, verbose_name="ID")),
                (
                    "actor_kind",
                    models.CharField(
                        choices=[
                            ("person", "Person"),
                            ("agent", "Agent"),
                            ("integration", "Shop system"),
                            ("worker", "Worker"),
                            ("processor", "Processor"),
                            ("operator", "Command line"),
                        ],
                        max_length=16,
                    ),
                ),
                ("actor_id", models.CharField(max_length=64)),
                ("row_signature", models.CharField(editable=False, max_length=100)),
                ("count_per_day", models.PositiveIntegerField(blank=True, null=True)),
                ("per_refund_minor", models.JSONField(default=dict)),
                ("per_day_minor", models.JSONField(default=dict)),
                ("history_user_id", models.BigIntegerField(null=True)),
                ("history_change_reason", models.TextField()),
                ("history_id", models.BigAutoField(editable=False, primary_key=True, serialize=False)),
                ("history_date", models.DateTimeField(db_index=True)),
                (
                    "history_type",
                    models.CharField(choices=[("+", "Created"), ("~", "Changed"), ("-", "Deleted")], max_length=1),
                ),
                (
                    "account",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="ledger.account",
                    ),
                ),
            ],
            options={
                "verbose_name": "historical caps",
                "verbose_name_plural": "historical capss",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
                "triggers": [
                    pgtrigger.compiler.Trigger(
                        name="append_only",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="RAISE EXCEPTION 'append_only: these rows are a permanent record' USING ERRCODE = 'check_violation';",
                            hash="5b3d26ebf83bccbe4a986f8d8d36afb472fb103e",
                            operation="UPDATE OR DELETE",
                            pgid="pgtrigger_append_only_510d8",
                            table="ledger_historicalcaps",
                            when="BEFORE",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="never_truncated",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="RAISE EXCEPTION 'never_truncated: these rows are a permanent record' USING ERRCODE = 'check_violation';",
                            hash="31a3bc98e63aa2297703135bf7232e824a5dd015",
                            level="STATEMENT",
                            operation="TRUNCATE",
                            pgid="pgtrigger_never_truncated_b6244",
                            table="ledger_historicalcaps",
                            when="BEFORE",
                        ),
                    ),
                ],
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="Webhook",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("event_id", models.CharField(max_length=200)),
                ("event_type", models.CharField(max_length=100)),
                ("refund_reference", models.CharField(blank=True, max_length=200)),
                (
                    "payment_references",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(max_length=200), default=list, size=None
                    ),
                ),
                (
                    "result",
                    models.CharField(
                        choices=[
                            ("waiting", "Waiting"),
                            ("applied", "Applied"),
                            ("unmatched", "About a payment the desk doesn’t have"),
                            ("ignored", "Not about refunds on this account"),
                        ],
                        default="waiting",
                        max_length=10,
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("due_at", models.DateTimeField(null=True)),
                (
                    "account",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="webhooks",
                        to="ledger.account",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(condition=models.Q(("due_at__isnull", False)), fields=["due_at"], name="webhook_due")
                ],
                "constraints": [models.UniqueConstraint(fields=("account", "event_id"), name="webhook_is_stored_once")],
                "triggers": [
                    pgtrigger.compiler.Trigger(
                        name="fixed_columns",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            condition="WHEN (ROW(OLD.account_id, OLD.event_id, OLD.event_type, OLD.refund_reference, OLD.payment_references) IS DISTINCT FROM ROW(NEW.account_id, NEW.event_id, NEW.event_type, NEW.refund_reference, NEW.payment_references))",
                            func="RAISE EXCEPTION 'fixed_columns: account_id, event_id, event_type, refund_reference, payment_references never change' USING ERRCODE = 'check_violation';",
                            hash="14d0366c02edc14f81932f354cb8adfdccc71dd3",
                            operation="UPDATE",
                            pgid="pgtrigger_fixed_columns_5d032",
                            table="ledger_webhook",
                            when="BEFORE",
                        ),
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="HistoricalOrder",
            fields=[
                ("id", models.BigIntegerField(auto_created=True, blank=True, db_index=True, verbose_name="ID")),
                (
                    "actor_kind",
                    models.CharField(
                        choices=[
                            ("person", "Person"),
                            ("agent", "Agent"),
                            ("integration", "Shop system"),
                            ("worker", "Worker"),
                            ("processor", "Processor"),
                            ("operator", "Command line"),
                        ],
                        max_length=16,
                    ),
                ),
                ("actor_id", models.CharField(max_length=64)),
                ("row_signature", models.CharField(editable=False, max_length=100)),
                ("number", models.CharField(max_length=100)),
                ("currency", models.CharField(max_length=3)),
                (
                    "status",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("unshipped", "Not shipped"),
                            ("shipped", "Shipped"),
                            ("delivered", "Delivered"),
                            ("cancelled", "Cancelled"),
                        ],
                        max_length=10,
                    ),
                ),
                ("placed_at", models.DateTimeField()),
                ("delivered_at", models.DateTimeField(null=True)),
                ("shipping_minor", models.PositiveBigIntegerField(default=0)),
                ("history_user_id", models.BigIntegerField(null=True)),
                ("history_change_reason", models.TextField()),
                ("history_id", models.BigAutoField(editable=False, primary_key=True, serialize=False)),
                ("history_date", models.DateTimeField(db_index=True)),
                (
                    "history_type",
                    models.CharField(choices=[("+", "Created"), ("~", "Changed"), ("-", "Deleted")], max_length=1),
                ),
                (
                    "customer",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="ledger.customer",
                    ),
                ),
                (
                    "shop",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="ledger.shop",
                    ),
                ),
            ],
            options={
                "verbose_name": "historical order",
                "verbose_name_plural": "historical orders",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
                "triggers": [
                    pgtrigger.compiler.Trigger(
                        name="append_only",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="RAISE EXCEPTION 'append_only: these rows are a permanent record' USING ERRCODE = 'check_violation';",
                            hash="13f162b078d7721fb60cc330d4f02dbda2fb525e",
                            operation="UPDATE OR DELETE",
                            pgid="pgtrigger_append_only_8ed80",
                            table="ledger_historicalorder",
                            when="BEFORE",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="never_truncated",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="RAISE EXCEPTION 'never_truncated: these rows are a permanent record' USING ERRCODE = 'check_violation';",
                            hash="29ef8716680f818871a9ec661dce11fc9d38fdc6",
                            level="STATEMENT",
                            operation="TRUNCATE",
                            pgid="pgtrigger_never_truncated_5b986",
                            table="ledger_historicalorder",
                            when="BEFORE",
                        ),
                    ),
                ],
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="Note",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("text", models.TextField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "customer",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="ledger.customer"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Order",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("number", models.CharField(max_length=100)),
                ("currency", models.CharField(max_length=3)),
                (
                    "status",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("unshipped", "Not shipped"),
                            ("shipped", "Shipped"),
                            ("delivered", "Delivered"),
                            ("cancelled", "Cancelled"),
                        ],
                        max_length=10,
                    ),
                ),
                ("placed_at", models.DateTimeField()),
                ("delivered_at", models.DateTimeField(null=True)),
                ("shipping_minor", models.PositiveBigIntegerField(default=0)),
                (
                    "customer",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="orders", to="ledger.customer"
                    ),
                ),
                (
                    "shop",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="orders",
                        to="ledger.shop",
                    ),
                ),
            ],
            options={
                "indexes": [models.Index(fields=["shop", "placed_at", "id"], name="order_by_age")],
                "constraints": [models.UniqueConstraint(fields=("shop", "number"), name="order_number_is_unique")],
                "triggers": [
                    pgtrigger.compiler.Trigger(
                        name="fixed_columns",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            condition="WHEN (ROW(OLD.shop_id, OLD.number, OLD.customer_id, OLD.currency) IS DISTINCT FROM ROW(NEW.shop_id, NEW.number, NEW.customer_id, NEW.currency))",
                            func="RAISE EXCEPTION 'fixed_columns: shop_id, number, customer_id, currency never change' USING ERRCODE = 'check_violation';",
                            hash="8359b2f68b2a2a5b9e49cedf279f6f37b6a7e582",
                            operation="UPDATE",
                            pgid="pgtrigger_fixed_columns_036a1",
                            table="ledger_order",
                            when="BEFORE",
                        ),
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="HistoricalSwitch",
            fields=[
                ("id", models.BigIntegerField(auto_created=True, blank=True, db_index=True, verbose_name="ID")),
                (
                    "actor_kind",
                    models.CharField(
                        choices=[
                            ("person", "Person"),
                            ("agent", "Agent"),
                            ("integration", "Shop system"),
                            ("worker", "Worker"),
                            ("processor", "Processor"),
                            ("operator", "Command line"),
                        ],
                        max_length=16,
                    ),
                ),
                ("actor_id", models.CharField(max_length=64)),
                ("row_signature", models.CharField(editable=False, max_length=100)),
                ("is_on", models.BooleanField(default=True)),
                ("changed_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("changed_by_kind", models.CharField(blank=True, max_length=16)),
                ("changed_by_id", models.CharField(blank=True, max_length=64)),
                ("history_user_id", models.BigIntegerField(null=True)),
                ("history_change_reason", models.TextField()),
                ("history_id", models.BigAutoField(editable=False, primary_key=True, serialize=False)),
                ("history_date", models.DateTimeField(db_index=True)),
                (
                    "history_type",
                    models.CharField(choices=[("+", "Created"), ("~", "Changed"), ("-", "Deleted")], max_length=1),
                ),
                (
                    "note",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="ledger.note",
                    ),
                ),
                (
                    "shop",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="ledger.shop",
                    ),
                ),
            ],
            options={
                "verbose_name": "historical switch",
                "verbose_name_plural": "historical switchs",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
                "triggers": [
                    pgtrigger.compiler.Trigger(
                        name="append_only",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="RAISE EXCEPTION 'append_only: these rows are a permanent record' USING ERRCODE = 'check_violation';",
                            hash="9756ecaeefe0c70af0e60d100252fda02879d558",
                            operation="UPDATE OR DELETE",
                            pgid="pgtrigger_append_only_144d4",
                            table="ledger_historicalswitch",
                            when="BEFORE",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="never_truncated",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="RAISE EXCEPTION 'never_truncated: these rows are a permanent record' USING ERRCODE = 'check_violation';",
                            hash="14adfdebec3606840d464947d8c9f86bb2e96d28",
                            level="STATEMENT",
                            operation="TRUNCATE",
                            pgid="pgtrigger_never_truncated_c84f1",
                            table="ledger_historicalswitch",
                            when="BEFORE",
                        ),
                    ),
                ],
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="Switch",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("is_on", models.BooleanField(default=True)),
                ("changed_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("changed_by_kind", models.CharField(blank=True, max_length=16)),
                ("changed_by_id", models.CharField(blank=True, max_length=64)),
                (
                    "note",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="ledger.note"
                    ),
                ),
                (
                    "shop",
                    models.OneToOneField(
                        null=True, on_delete=django.db.models.deletion.PROTECT, related_name="switch", to="ledger.shop"
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        models.Value(True), condition=models.Q(("shop", None)), name="one_switch_for_the_installation"
                    )
                ],
                "triggers": [
                    pgtrigger.compiler.Trigger(
                        name="never_deleted",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="RAISE EXCEPTION 'never_deleted: these rows are a permanent record' USING ERRCODE = 'check_violation';",
                            hash="77fc985c0e1938e99287f6f0010b09eada864190",
                            operation="DELETE",
                            pgid="pgtrigger_never_deleted_7914f",
                            table="ledger_switch",
                            when="BEFORE",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="never_truncated",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="RAISE EXCEPTION 'never_truncated: these rows are a permanent record' USING ERRCODE = 'check_violation';",
                            hash="0b5fdbbed68f3fec93e306112c82e40dde3cf79f",
                            level="STATEMENT",
                            operation="TRUNCATE",
                            pgid="pgtrigger_never_truncated_b1edf",
                            table="ledger_switch",
                            when="BEFORE",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="fixed_columns",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            condition="WHEN (ROW(OLD.shop_id) IS DISTINCT FROM ROW(NEW.shop_id))",
                            func="RAISE EXCEPTION 'fixed_columns: shop_id never change' USING ERRCODE = 'check_violation';",
                            hash="883f6baa9de90944ac7ca22decc6f30c967a2202",
                            operation="UPDATE",
                            pgid="pgtrigger_fixed_columns_6d2e3",
                            table="ledger_switch",
                            when="BEFORE",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="change_is_recorded",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            constraint="CONSTRAINT",
                            func="\n        IF (SELECT is_on FROM ledger_switch WHERE id = NEW.id) IS DISTINCT FROM\n           (SELECT is_on FROM ledger_historicalswitch WHERE id = NEW.id ORDER BY history_id DESC LIMIT 1)\n        THEN RAISE EXCEPTION 'change_is_recorded: ledger_switch.is_on changed with no history row' USING ERRCODE = 'check_violation'; END IF;\n         RETURN NULL;",
                            hash="11f7e49149d4cc738d1323eb2d4884c4d1b6def1",
                            operation='INSERT OR UPDATE OF "is_on"',
                            pgid="pgtrigger_change_is_recorded_be34d",
                            table="ledger_switch",
                            timing="DEFERRABLE INITIALLY DEFERRED",
                            when="AFTER",
                        ),
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="HistoricalLine",
            fields=[
                ("id", models.BigIntegerField(auto_created=True, blank=True, db_index=True, verbose_name="ID")),
                (
                    "actor_kind",
                    models.CharField(
                        choices=[
                            ("person", "Person"),
                            ("agent", "Agent"),
                            ("integration", "Shop system"),
                            ("worker", "Worker"),
                            ("processor", "Processor"),
                            ("operator", "Command line"),
                        ],
                        max_length=16,
                    ),
                ),
                ("actor_id", models.CharField(max_length=64)),
                ("row_signature", models.CharField(editable=False, max_length=100)),
                ("ref", models.CharField(max_length=100)),
                ("position", models.PositiveIntegerField()),
                ("name", models.CharField(max_length=300)),
                ("sku", models.CharField(blank=True, max_length=100)),
                ("quantity", models.PositiveIntegerField()),
                ("total_minor", models.PositiveBigIntegerField()),
                ("tax_minor", models.PositiveBigIntegerField(default=0)),
                ("discount_minor", models.PositiveBigIntegerField(default=0)),
                ("opening_quantity", models.PositiveIntegerField(default=0)),
                ("history_user_id", models.BigIntegerField(null=True)),
                ("history_change_reason", models.TextField()),
                ("history_id", models.BigAutoField(editable=False, primary_key=True, serialize=False)),
                ("history_date", models.DateTimeField(db_index=True)),
                (
                    "history_type",
                    models.CharField(choices=[("+", "Created"), ("~", "Changed"), ("-", "Deleted")], max_length=1),
                ),
                (
                    "order",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="ledger.order",
                    ),
                ),
            ],
            options={
                "verbose_name": "historical line",
                "verbose_name_plural": "historical lines",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
                "triggers": [
                    pgtrigger.compiler.Trigger(
                        name="append_only",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="RAISE EXCEPTION 'append_only: these rows are a permanent record' USING ERRCODE = 'check_violation';",
                            hash="6cbd2e0142f4ddbdab6507408ba593b6fe486924",
                            operation="UPDATE OR DELETE",
                            pgid="pgtrigger_append_only_4d98e",
                            table="ledger_historicalline",
                            when="BEFORE",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="never_truncated",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="RAISE EXCEPTION 'never_truncated: these rows are a permanent record' USING ERRCODE = 'check_violation';",
                            hash="4ee6a561d20d9971af33f7cbca88f48b4d4199d0",
                            level="STATEMENT",
                            operation="TRUNCATE",
                            pgid="pgtrigger_never_truncated_57f83",
                            table="ledger_historicalline",
                            when="BEFORE",
                        ),
                    ),
                ],
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="HistoricalPayment",
            fields=[
                ("id", models.BigIntegerField(auto_created=True, blank=True, db_index=True, verbose_name="ID")),
                (
                    "actor_kind",
                    models.CharField(
                        choices=[
                            ("person", "Person"),
                            ("agent", "Agent"),
                            ("integration", "Shop system"),
                            ("worker", "Worker"),
                            ("processor", "Processor"),
                            ("operator", "Command line"),
                        ],
                        max_length=16,
                    ),
                ),
                ("actor_id", models.CharField(max_length=64)),
                ("row_signature", models.CharField(editable=False, max_length=100)),
                ("reference", models.CharField(max_length=200)),
                ("reference_is_unique", models.BooleanField()),
                ("label", models.CharField(blank=True, max_length=100)),
                ("captured_minor", models.PositiveBigIntegerField()),
                ("opening_minor", models.PositiveBigIntegerField(default=0)),
                (
                    "processor_check",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("matches", "Matches the order"),
                            ("unavailable", "The processor would not say"),
                            ("other_currency", "The processor has this payment in another currency than the order’s."),
                            ("listed_twice", "The desk already has this payment under its other id."),
                        ],
                        max_length=16,
                    ),
                ),
                ("has_open_dispute", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("reserved_minor", models.PositiveBigIntegerField(default=0)),
                ("refunded_minor", models.PositiveBigIntegerField(default=0)),
                ("elsewhere_minor", models.PositiveBigIntegerField(default=0)),
                ("excess_minor", models.PositiveBigIntegerField(default=0)),
                ("disputed_minor", models.PositiveBigIntegerField(default=0)),
                ("history_user_id", models.BigIntegerField(null=True)),
                ("history_change_reason", models.TextField()),
                ("history_id", models.BigAutoField(editable=False, primary_key=True, serialize=False)),
                ("history_date", models.DateTimeField(db_index=True)),
                (
                    "history_type",
                    models.CharField(choices=[("+", "Created"), ("~", "Changed"), ("-", "Deleted")], max_length=1),
                ),
                (
                    "account",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="ledger.account",
                    ),
                ),
                (
                    "order",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="ledger.order",
                    ),
                ),
            ],
            options={
                "verbose_name": "historical payment",
                "verbose_name_plural": "historical payments",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
                "triggers": [
                    pgtrigger.compiler.Trigger(
                        name="append_only",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="RAISE EXCEPTION 'append_only: these rows are a permanent record' USING ERRCODE = 'check_violation';",
                            hash="a1c908de0c8acdce8a13f8b0d7107aef5852cbcb",
                            operation="UPDATE OR DELETE",
                            pgid="pgtrigger_append_only_05a72",
                            table="ledger_historicalpayment",
                            when="BEFORE",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="never_truncated",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="RAISE EXCEPTION 'never_truncated: these rows are a permanent record' USING ERRCODE = 'check_violation';",
                            hash="f71e6e174fe261b09ff06e61be25629af1f46507",
                            level="STATEMENT",
                            operation="TRUNCATE",
                            pgid="pgtrigger_never_truncated_b5a6a",
                            table="ledger_historicalpayment",
                            when="BEFORE",
                        ),
                    ),
                ],
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="HistoricalRefundException",
            fields=[
                (
                    "actor_kind",
                    models.CharField(
                        choices=[
                            ("person", "Person"),
                            ("agent", "Agent"),
                            ("integration", "Shop system"),
                            ("worker", "Worker"),
                            ("processor", "Processor"),
                            ("operator", "Command line"),
                        ],
                        max_length=16,
                    ),
                ),
                ("actor_id", models.CharField(max_length=64)),
                ("row_signature", models.CharField(editable=False, max_length=100)),
                ("id", models.UUIDField(db_index=True, default=uuid.uuid4)),
                ("operation_id", models.UUIDField(null=True)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("unknown_outcome", "Outcome not confirmed"),
                            ("still_pending", "Pending for too long"),
                            ("in_repair", "Failed, but may still be paid"),
                            ("cannot_send", "Cannot be sent"),
                            ("still_owed", "Customer is still owed"),
                            ("not_arrived", "Refund has not arrived"),
                            ("made_elsewhere", "Refund made elsewhere"),
                            ("dispute", "Payment disputed"),
                            ("overpaid", "More went back than was paid"),
                            ("duplicate", "Paid twice"),
                            ("after_release", "Paid after it was released"),
                            ("mismatch", "Differs from what was approved"),
                            ("wrong_refund", "Should not have been paid"),
                            ("tampered", "Approval does not verify"),
                            ("several_refunds", "Order has several refunds"),
                        ],
                        max_length=20,
                    ),
                ),
                ("subject", models.CharField(max_length=300)),
                ("amount_minor", models.PositiveBigIntegerField()),
                ("currency", models.CharField(max_length=3)),
                ("facts", models.JSONField(default=dict)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("trace_reference", models.CharField(blank=True, max_length=200)),
                (
                    "resolution",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("evidence", "Settled by evidence"),
                            ("paid", "Settled as paid"),
                            ("not_paid", "Settled as not paid"),
                            ("replaced", "Replacement drafted"),
                            ("acknowledged", "Acknowledged"),
                            ("recovered", "Money recovered"),
                            ("written_off", "Written off"),
                            ("paid_otherwise", "Customer paid by other means"),
                            ("mistyped", "The approved amount was paid, and typed wrongly"),
                            ("not_owed", "Nothing is owed"),
                        ],
                        max_length=16,
                    ),
                ),
                ("resolved_at", models.DateTimeField(null=True)),
                ("history_user_id", models.BigIntegerField(null=True)),
                ("history_change_reason", models.TextField()),
                ("history_id", models.BigAutoField(editable=False, primary_key=True, serialize=False)),
                ("history_date", models.DateTimeField(db_index=True)),
                (
                    "history_type",
                    models.CharField(choices=[("+", "Created"), ("~", "Changed"), ("-", "Deleted")], max_length=1),
                ),
                (
                    "note",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="ledger.note",
                    ),
                ),
                (
                    "order",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="ledger.order",
                    ),
                ),
                (
                    "shop",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="ledger.shop",
                    ),
                ),
            ],
            options={
                "verbose_name": "historical refund exception",
                "verbose_name_plural": "historical refund exceptions",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
                "triggers": [
                    pgtrigger.compiler.Trigger(
                        name="append_only",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="RAISE EXCEPTION 'append_only: these rows are a permanent record' USING ERRCODE = 'check_violation';",
                            hash="cc057615bf922d773e0abf87ab296d4c7e01649f",
                            operation="UPDATE OR DELETE",
                            pgid="pgtrigger_append_only_124e8",
                            table="ledger_historicalrefundexception",
                            when="BEFORE",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="never_truncated",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="RAISE EXCEPTION 'never_truncated: these rows are a permanent record' USING ERRCODE = 'check_violation';",
                            hash="777c2f9633c412434052f33dc1eacc6154ef389a",
                            level="STATEMENT",
                            operation="TRUNCATE",
                            pgid="pgtrigger_never_truncated_b285a",
                            table="ledger_historicalrefundexception",
                            when="BEFORE",
                        ),
                    ),
                ],
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="HistoricalReturn",
            fields=[
                ("id", models.BigIntegerField(auto_created=True, blank=True, db_index=True, verbose_name="ID")),
                (
                    "actor_kind",
                    models.CharField(
                        choices=[
                            ("person", "Person"),
                            ("agent", "Agent"),
                            ("integration", "Shop system"),
                            ("worker", "Worker"),
                            ("processor", "Processor"),
                            ("operator", "Command line"),
                        ],
                        max_length=16,
                    ),
                ),
                ("actor_id", models.CharField(max_length=64)),
                ("row_signature", models.CharField(editable=False, max_length=100)),
                ("ref", models.CharField(max_length=100)),
                ("quantities", models.JSONField()),
                ("received_at", models.DateTimeField(null=True)),
                ("history_user_id", models.BigIntegerField(null=True)),
                ("history_change_reason", models.TextField()),
                ("history_id", models.BigAutoField(editable=False, primary_key=True, serialize=False)),
                ("history_date", models.DateTimeField(db_index=True)),
                (
                    "history_type",
                    models.CharField(choices=[("+", "Created"), ("~", "Changed"), ("-", "Deleted")], max_length=1),
                ),
                (
                    "order",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="ledger.order",
                    ),
                ),
            ],
            options={
                "verbose_name": "historical return",
                "verbose_name_plural": "historical returns",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
                "triggers": [
                    pgtrigger.compiler.Trigger(
                        name="append_only",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="RAISE EXCEPTION 'append_only: these rows are a permanent record' USING ERRCODE = 'check_violation';",
                            hash="19c0adc7276ef6c9c6a6b4248f395405df6984c1",
                            operation="UPDATE OR DELETE",
                            pgid="pgtrigger_append_only_7dfc6",
                            table="ledger_historicalreturn",
                            when="BEFORE",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="never_truncated",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="RAISE EXCEPTION 'never_truncated: these rows are a permanent record' USING ERRCODE = 'check_violation';",
                            hash="ce6fc9a40738d0a45f6700cd4b4a016b747b0fec",
                            level="STATEMENT",
                            operation="TRUNCATE",
                            pgid="pgtrigger_never_truncated_e8a8b",
                            table="ledger_historicalreturn",
                            when="BEFORE",
                        ),
                    ),
                ],
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="Line",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("ref", models.CharField(max_length=100)),
                ("position", models.PositiveIntegerField()),
                ("name", models.CharField(max_length=300)),
                ("sku", models.CharField(blank=True, max_length=100)),
                ("quantity", models.PositiveIntegerField()),
                ("total_minor", models.PositiveBigIntegerField()),
                ("tax_minor", models.PositiveBigIntegerField(default=0)),
                ("discount_minor", models.PositiveBigIntegerField(default=0)),
                ("opening_quantity", models.PositiveIntegerField(default=0)),
                (
                    "order",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="lines",
                        to="ledger.order",
                    ),
                ),
            ],
            options={
                "ordering": ["position"],
                "constraints": [models.UniqueConstraint(fields=("order", "ref"), name="line_ref_is_unique")],
            },
        ),
        migrations.CreateModel(
            name="Payment",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("reference", models.CharField(max_length=200)),
                ("reference_is_unique", models.BooleanField()),
                ("label", models.CharField(blank=True, max_length=100)),
                ("captured_minor", models.PositiveBigIntegerField()),
                ("opening_minor", models.PositiveBigIntegerField(default=0)),
                (
                    "processor_check",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("matches", "Matches the order"),
                            ("unavailable", "The processor would not say"),
                            ("other_currency", "The processor has this payment in another currency than the order’s."),
                            ("listed_twice", "The desk already has this payment under its other id."),
                        ],
                        max_length=16,
                    ),
                ),
                ("has_open_dispute", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("reserved_minor", models.PositiveBigIntegerField(default=0)),
                ("refunded_minor", models.PositiveBigIntegerField(default=0)),
                ("elsewhere_minor", models.PositiveBigIntegerField(default=0)),
                ("excess_minor", models.PositiveBigIntegerField(default=0)),
                ("disputed_minor", models.PositiveBigIntegerField(default=0)),
                (
                    "account",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="payments",
                        to="ledger.account",
                    ),
                ),
                (
                    "order",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="payments", to="ledger.order"
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
                "indexes": [models.Index(fields=["reference"], name="payment_by_reference")],
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("reference_is_unique", True)),
                        fields=("account", "reference"),
                        name="payment_has_one_order",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(
                            (
                                "captured_minor__gte",
                                django.db.models.expressions.CombinedExpression(
                                    models.F("reserved_minor"), "+", models.F("refunded_minor")
                                ),
                            )
                        ),
                        name="never_more_than_captured",
                    ),
                ],
                "triggers": [
                    pgtrigger.compiler.Trigger(
                        name="never_deleted",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="RAISE EXCEPTION 'never_deleted: these rows are a permanent record' USING ERRCODE = 'check_violation';",
                            hash="a15d4a853ac47529ee0be37e3e8b9f080ab4faaf",
                            operation="DELETE",
                            pgid="pgtrigger_never_deleted_81f01",
                            table="ledger_payment",
                            when="BEFORE",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="never_truncated",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="RAISE EXCEPTION 'never_truncated: these rows are a permanent record' USING ERRCODE = 'check_violation';",
                            hash="364a51738f6b4c3a326e8265a11b4d1c4b624df5",
                            level="STATEMENT",
                            operation="TRUNCATE",
                            pgid="pgtrigger_never_truncated_98eeb",
                            table="ledger_payment",
                            when="BEFORE",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="fixed_columns",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            condition="WHEN (ROW(OLD.order_id, OLD.account_id, OLD.reference) IS DISTINCT FROM ROW(NEW.order_id, NEW.account_id, NEW.reference))",
                            func="RAISE EXCEPTION 'fixed_columns: order_id, account_id, reference never change' USING ERRCODE = 'check_violation';",
                            hash="6760debf95a6ead1c9525d10c0f6d563fda978dc",
                            operation="UPDATE",
                            pgid="pgtrigger_fixed_columns_eb508",
                            table="ledger_payment",
                            when="BEFORE",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="reserves_only_what_is_left",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="\n            IF NEW.reserved_minor + NEW.refunded_minor > OLD.reserved_minor + OLD.refunded_minor\n               AND NEW.reserved_minor + NEW.refunded_minor + NEW.elsewhere_minor + NEW.excess_minor\n                   + NEW.disputed_minor > NEW.captured_minor\n            THEN RAISE EXCEPTION 'reserves_only_what_is_left: the payment has too little left' USING ERRCODE = 'check_violation'; END IF;\n            RETURN NEW;\n        ",
                            hash="561e10d390d00e92e7e64909a2a94750eb9d8c61",
                            operation="UPDATE",
                            pgid="pgtrigger_reserves_only_what_is_left_f109f",
                            table="ledger_payment",
                            when="BEFORE",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="totals_add_up",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            constraint="CONSTRAINT",
                            func="\n        IF NOT EXISTS (\n            SELECT FROM ledger_payment p WHERE p.id = NEW.id\n            AND (p.reserved_minor, p.refunded_minor, p.elsewhere_minor, p.excess_minor, p.disputed_minor)\n                = (SELECT COALESCE(SUM(e.reserved_minor), 0), COALESCE(SUM(e.refunded_minor), 0), COALESCE(SUM(e.elsewhere_minor), 0), COALESCE(SUM(e.excess_minor), 0), COALESCE(SUM(e.disputed_minor), 0) FROM ledger_entry e WHERE e.payment_id = p.id)\n            AND (p.reserved_minor, p.refunded_minor)\n                = (SELECT COALESCE(SUM(LEAST(o.amount_minor, o.paid_minor)) FILTER (WHERE o.state IN ('reserved', 'sending', 'unknown', 'pending', 'in_repair')), 0), COALESCE(SUM(LEAST(o.amount_minor, o.paid_minor)) FILTER (WHERE o.state IN ('succeeded')), 0)\n                   FROM ledger_operation o WHERE o.payment_id = p.id)\n        ) THEN RAISE EXCEPTION 'totals_add_up: a payment must equal its entries and its operations' USING ERRCODE = 'check_violation'; END IF;\n         RETURN NULL;",
                            hash="3ae6a67084d492ca8d6a84f533ea65067e5811b1",
                            operation="INSERT OR UPDATE",
                            pgid="pgtrigger_totals_add_up_8899e",
                            table="ledger_payment",
                            timing="DEFERRABLE INITIALLY DEFERRED",
                            when="AFTER",
                        ),
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="RefundException",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("operation_id", models.UUIDField(db_index=True, null=True)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("unknown_outcome", "Outcome not confirmed"),
                            ("still_pending", "Pending for too long"),
                            ("in_repair", "Failed, but may still be paid"),
                            ("cannot_send", "Cannot be sent"),
                            ("still_owed", "Customer is still owed"),
                            ("not_arrived", "Refund has not arrived"),
                            ("made_elsewhere", "Refund made elsewhere"),
                            ("dispute", "Payment disputed"),
                            ("overpaid", "More went back than was paid"),
                            ("duplicate", "Paid twice"),
                            ("after_release", "Paid after it was released"),
                            ("mismatch", "Differs from what was approved"),
                            ("wrong_refund", "Should not have been paid"),
                            ("tampered", "Approval does not verify"),
                            ("several_refunds", "Order has several refunds"),
                        ],
                        max_length=20,
                    ),
                ),
                ("subject", models.CharField(max_length=300)),
                ("amount_minor", models.PositiveBigIntegerField()),
                ("currency", models.CharField(max_length=3)),
                ("facts", models.JSONField(default=dict)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("trace_reference", models.CharField(blank=True, max_length=200)),
                (
                    "resolution",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("evidence", "Settled by evidence"),
                            ("paid", "Settled as paid"),
                            ("not_paid", "Settled as not paid"),
                            ("replaced", "Replacement drafted"),
                            ("acknowledged", "Acknowledged"),
                            ("recovered", "Money recovered"),
                            ("written_off", "Written off"),
                            ("paid_otherwise", "Customer paid by other means"),
                            ("mistyped", "The approved amount was paid, and typed wrongly"),
                            ("not_owed", "Nothing is owed"),
                        ],
                        max_length=16,
                    ),
                ),
                ("resolved_at", models.DateTimeField(null=True)),
                (
                    "note",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="ledger.note",
                    ),
                ),
                (
                    "order",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="exceptions", to="ledger.order"
                    ),
                ),
                (
                    "shop",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="exceptions", to="ledger.shop"
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("resolved_at", None)), fields=["shop", "created_at"], name="exception_open"
                    )
                ],
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("resolved_at", None)),
                        fields=("order", "kind", "subject"),
                        name="exception_is_open_once",
                    )
                ],
                "triggers": [
                    pgtrigger.compiler.Trigger(
                        name="never_deleted",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="RAISE EXCEPTION 'never_deleted: these rows are a permanent record' USING ERRCODE = 'check_violation';",
                            hash="c70b9b8cf2b5648cd5e9b0d713b960750b79e2d4",
                            operation="DELETE",
                            pgid="pgtrigger_never_deleted_e3249",
                            table="ledger_refundexception",
                            when="BEFORE",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="never_truncated",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="RAISE EXCEPTION 'never_truncated: these rows are a permanent record' USING ERRCODE = 'check_violation';",
                            hash="fa9a895ff511775696f67a1293fefc4db10532a8",
                            level="STATEMENT",
                            operation="TRUNCATE",
                            pgid="pgtrigger_never_truncated_c4ac3",
                            table="ledger_refundexception",
                            when="BEFORE",
                        ),
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Return",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("ref", models.CharField(max_length=100)),
                ("quantities", models.JSONField()),
                ("received_at", models.DateTimeField(null=True)),
                (
                    "order",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="returns",
                        to="ledger.order",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
                "constraints": [models.UniqueConstraint(fields=("order", "ref"), name="return_ref_is_unique")],
            },
        ),
        migrations.CreateModel(
            name="Claim",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("group", models.UUIDField(db_index=True)),
                ("holders", django.contrib.postgres.fields.ArrayField(base_field=models.UUIDField(), size=None)),
                ("first", models.PositiveIntegerField(default=0)),
                ("quantity", models.PositiveIntegerField(default=0)),
                ("shipping", models.BooleanField(default=False)),
                ("return_ref", models.CharField(blank=True, max_length=100)),
                (
                    "line",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="ledger.line",
                    ),
                ),
                (
                    "order",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="claims", to="ledger.order"
                    ),
                ),
            ],
            options={
                "constraints": [
                    django.contrib.postgres.constraints.ExclusionConstraint(
                        condition=models.Q(models.Q(("holders", []), _negated=True), ("line__isnull", False)),
                        expressions=[
                            (
                                models.Func(
                                    models.F("line_id"),
                                    django.db.models.expressions.CombinedExpression(
                                        models.F("line_id"), "+", models.Value(1)
                                    ),
                                    function="int8range",
                                    output_field=django.contrib.postgres.fields.ranges.BigIntegerRangeField(),
                                ),
                                "&&",
                            ),
                            (
                                models.Func(
                                    models.F("first"),
                                    django.db.models.expressions.CombinedExpression(
                                        models.F("first"), "+", models.F("quantity")
                                    ),
                                    function="int8range",
                                    output_field=django.contrib.postgres.fields.ranges.BigIntegerRangeField(),
                                ),
                                "&&",
                            ),
                        ],
                        name="unit_is_claimed_once",
                    ),
                    models.UniqueConstraint(
                        condition=models.Q(models.Q(("holders", []), _negated=True), ("shipping", True)),
                        fields=("order",),
                        name="shipping_is_claimed_once",
                    ),
                    models.UniqueConstraint(
                        condition=models.Q(
                            models.Q(("holders", []), _negated=True), models.Q(("return_ref", ""), _negated=True)
                        ),
                        fields=("order", "return_ref"),
                        name="return_is_claimed_once",
                    ),
                ],
                "triggers": [
                    pgtrigger.compiler.Trigger(
                        name="never_deleted",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="RAISE EXCEPTION 'never_deleted: these rows are a permanent record' USING ERRCODE = 'check_violation';",
                            hash="12a28ae456fa27de8f5127f349be98a3f6cfb3df",
                            operation="DELETE",
                            pgid="pgtrigger_never_deleted_7a53d",
                            table="ledger_claim",
                            when="BEFORE",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="never_truncated",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="RAISE EXCEPTION 'never_truncated: these rows are a permanent record' USING ERRCODE = 'check_violation';",
                            hash="5cccc2c4981e6f03f3887b709999ab941586a77c",
                            level="STATEMENT",
                            operation="TRUNCATE",
                            pgid="pgtrigger_never_truncated_6cc9b",
                            table="ledger_claim",
                            when="BEFORE",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="fixed_columns",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            condition="WHEN (ROW(OLD.order_id, OLD.line_id, OLD.first, OLD.quantity, OLD.shipping, OLD.return_ref) IS DISTINCT FROM ROW(NEW.order_id, NEW.line_id, NEW.first, NEW.quantity, NEW.shipping, NEW.return_ref))",
                            func="RAISE EXCEPTION 'fixed_columns: order_id, line_id, first, quantity, shipping, return_ref never change' USING ERRCODE = 'check_violation';",
                            hash="6f1da52537fc0e990b40ea67ba30ea357709193f",
                            operation="UPDATE",
                            pgid="pgtrigger_fixed_columns_f927e",
                            table="ledger_claim",
                            when="BEFORE",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="claim_outlives_its_refund",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            constraint="CONSTRAINT",
                            func="\n        IF EXISTS (\n            SELECT FROM ledger_operation o\n            WHERE o.id = ANY(OLD.holders) AND o.id <> ALL(NEW.holders) AND o.state NOT IN ('returned', 'failed', 'cancelled')\n        ) THEN RAISE EXCEPTION 'claim_outlives_its_refund: a live or paid refund keeps its units' USING ERRCODE = 'check_violation'; END IF;\n         RETURN NULL;",
                            hash="de319f1a559cce6bf2d388027107f891ef987fb7",
                            operation="UPDATE",
                            pgid="pgtrigger_claim_outlives_its_refund_0965e",
                            table="ledger_claim",
                            timing="DEFERRABLE INITIALLY DEFERRED",
                            when="AFTER",
                        ),
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="HistoricalClaim",
            fields=[
                ("id", models.BigIntegerField(auto_created=True, blank=True, db_index=True, verbose_name="ID")),
                (
                    "actor_kind",
                    models.CharField(
                        choices=[
                            ("person", "Person"),
                            ("agent", "Agent"),
                            ("integration", "Shop system"),
                            ("worker", "Worker"),
                            ("processor", "Processor"),
                            ("operator", "Command line"),
                        ],
                        max_length=16,
                    ),
                ),
                ("actor_id", models.CharField(max_length=64)),
                ("row_signature", models.CharField(editable=False, max_length=100)),
                ("group", models.UUIDField()),
                ("holders", django.contrib.postgres.fields.ArrayField(base_field=models.UUIDField(), size=None)),
                ("first", models.PositiveIntegerField(default=0)),
                ("quantity", models.PositiveIntegerField(default=0)),
                ("shipping", models.BooleanField(default=False)),
                ("return_ref", models.CharField(blank=True, max_length=100)),
                ("history_user_id", models.BigIntegerField(null=True)),
                ("history_change_reason", models.TextField()),
                ("history_id", models.BigAutoField(editable=False, primary_key=True, serialize=False)),
                ("history_date", models.DateTimeField(db_index=True)),
                (
                    "history_type",
                    models.CharField(choices=[("+", "Created"), ("~", "Changed"), ("-", "Deleted")], max_length=1),
                ),
                (
                    "line",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="ledger.line",
                    ),
                ),
                (
                    "order",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="ledger.order",
                    ),
                ),
            ],
            options={
                "verbose_name": "historical claim",
                "verbose_name_plural": "historical claims",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
                "triggers": [
                    pgtrigger.compiler.Trigger(
                        name="append_only",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="RAISE EXCEPTION 'append_only: these rows are a permanent record' USING ERRCODE = 'check_violation';",
                            hash="798b82f4786e78006b6781c2990557771dd931f6",
                            operation="UPDATE OR DELETE",
                            pgid="pgtrigger_append_only_2c5d6",
                            table="ledger_historicalclaim",
                            when="BEFORE",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="never_truncated",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="RAISE EXCEPTION 'never_truncated: these rows are a permanent record' USING ERRCODE = 'check_violation';",
                            hash="fdf0883fb7cdb5230a2cdab880338ae6e11869e1",
                            level="STATEMENT",
                            operation="TRUNCATE",
                            pgid="pgtrigger_never_truncated_d8cdb",
                            table="ledger_historicalclaim",
                            when="BEFORE",
                        ),
                    ),
                ],
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="Dispute",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("reference", models.CharField(max_length=200)),
                ("amount_minor", models.PositiveBigIntegerField()),
                (
                    "status",
                    models.CharField(choices=[("open", "Open"), ("won", "Won"), ("lost", "Lost")], max_length=4),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("news_tick", models.BigIntegerField(default=0)),
                (
                    "payment",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="disputes",
                        to="ledger.payment",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("payment", "reference"), name="dispute_is_booked_once")
                ],
                "triggers": [
                    pgtrigger.compiler.Trigger(
                        name="never_deleted",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="RAISE EXCEPTION 'never_deleted: these rows are a permanent record' USING ERRCODE = 'check_violation';",
                            hash="87f78f8423223adaa6c24ce4c69f6fba000c506c",
                            operation="DELETE",
                            pgid="pgtrigger_never_deleted_38570",
                            table="ledger_dispute",
                            when="BEFORE",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="never_truncated",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="RAISE EXCEPTION 'never_truncated: these rows are a permanent record' USING ERRCODE = 'check_violation';",
                            hash="7e53ad02e23457da65799edce10cba5f82c4da55",
                            level="STATEMENT",
                            operation="TRUNCATE",
                            pgid="pgtrigger_never_truncated_b14e9",
                            table="ledger_dispute",
                            when="BEFORE",
                        ),
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="HistoricalDispute",
            fields=[
                ("id", models.BigIntegerField(auto_created=True, blank=True, db_index=True, verbose_name="ID")),
                (
                    "actor_kind",
                    models.CharField(
                        choices=[
                            ("person", "Person"),
                            ("agent", "Agent"),
                            ("integration", "Shop system"),
                            ("worker", "Worker"),
                            ("processor", "Processor"),
                            ("operator", "Command line"),
                        ],
                        max_length=16,
                    ),
                ),
                ("actor_id", models.CharField(max_length=64)),
                ("row_signature", models.CharField(editable=False, max_length=100)),
                ("reference", models.CharField(max_length=200)),
                ("amount_minor", models.PositiveBigIntegerField()),
                (
                    "status",
                    models.CharField(choices=[("open", "Open"), ("won", "Won"), ("lost", "Lost")], max_length=4),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("history_user_id", models.BigIntegerField(null=True)),
                ("history_change_reason", models.TextField()),
                ("history_id", models.BigAutoField(editable=False, primary_key=True, serialize=False)),
                ("history_date", models.DateTimeField(db_index=True)),
                (
                    "history_type",
                    models.CharField(choices=[("+", "Created"), ("~", "Changed"), ("-", "Deleted")], max_length=1),
                ),
                (
                    "payment",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="ledger.payment",
                    ),
                ),
            ],
            options={
                "verbose_name": "historical dispute",
                "verbose_name_plural": "historical disputes",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
                "triggers": [
                    pgtrigger.compiler.Trigger(
                        name="append_only",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="RAISE EXCEPTION 'append_only: these rows are a permanent record' USING ERRCODE = 'check_violation';",
                            hash="008b0a87e0753f1a118bf554b67df5a215e06f63",
                            operation="UPDATE OR DELETE",
                            pgid="pgtrigger_append_only_c4337",
                            table="ledger_historicaldispute",
                            when="BEFORE",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="never_truncated",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="RAISE EXCEPTION 'never_truncated: these rows are a permanent record' USING ERRCODE = 'check_violation';",
                            hash="6362950d7d15da0b75660e663cf16d18af966822",
                            level="STATEMENT",
                            operation="TRUNCATE",
                            pgid="pgtrigger_never_truncated_6562b",
                            table="ledger_historicaldispute",
                            when="BEFORE",
                        ),
                    ),
                ],
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="HistoricalOperation",
            fields=[
                (
                    "actor_kind",
                    models.CharField(
                        choices=[
                            ("person", "Person"),
                            ("agent", "Agent"),
                            ("integration", "Shop system"),
                            ("worker", "Worker"),
                            ("processor", "Processor"),
                            ("operator", "Command line"),
                        ],
                        max_length=16,
                    ),
                ),
                ("actor_id", models.CharField(max_length=64)),
                ("row_signature", models.CharField(editable=False, max_length=100)),
                ("id", models.UUIDField(db_index=True)),
                ("group", models.UUIDField()),
                ("amount_minor", models.PositiveBigIntegerField()),
                ("currency", models.CharField(max_length=3)),
                ("terms_digest", models.CharField(max_length=64)),
                ("is_hand_off", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("reserved", "Reserved"),
                            ("sending", "Sending"),
                            ("unknown", "Not confirmed"),
                            ("pending", "With the processor"),
                            ("succeeded", "Refunded"),
                            ("in_repair", "In repair"),
                            ("returned", "Returned"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                        ],
                        default="reserved",
                        max_length=10,
                    ),
                ),
                (
                    "state_source",
                    models.CharField(
                        choices=[
                            ("desk", "the desk"),
                            ("reply", "the processor’s reply"),
                            ("look_up", "a look-up at the processor"),
                            ("webhook", "the processor’s notification"),
                            ("statement", "a statement"),
                            ("person", "a person’s record"),
                            ("shop", "the shop’s records"),
                        ],
                        default="desk",
                        max_length=10,
                    ),
                ),
                ("state_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("paid_minor", models.PositiveBigIntegerField()),
                ("reference", models.CharField(blank=True, max_length=200)),
                ("bank_reference", models.CharField(blank=True, max_length=200)),
                ("failure_code", models.CharField(blank=True, max_length=100)),
                ("succeeded_at", models.DateTimeField(null=True)),
                ("has_stray_refund", models.BooleanField(default=False)),
                ("admitted_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("attempt_count", models.PositiveIntegerField(default=0)),
                ("first_attempt_at", models.DateTimeField(null=True)),
                ("last_attempt_at", models.DateTimeField(null=True)),
                ("lease_ends_at", models.DateTimeField(null=True)),
                ("unknown_since", models.DateTimeField(null=True)),
                ("may_resend", models.BooleanField(default=True)),
                ("claimed_by", models.BigIntegerField(null=True)),
                ("for_robot", models.BooleanField(default=False)),
                ("robot_took_at", models.DateTimeField(null=True)),
                ("history_user_id", models.BigIntegerField(null=True)),
                ("history_change_reason", models.TextField()),
                ("history_id", models.BigAutoField(editable=False, primary_key=True, serialize=False)),
                ("history_date", models.DateTimeField(db_index=True)),
                (
                    "history_type",
                    models.CharField(choices=[("+", "Created"), ("~", "Changed"), ("-", "Deleted")], max_length=1),
                ),
                (
                    "account",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="ledger.account",
                    ),
                ),
                (
                    "order",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="ledger.order",
                    ),
                ),
                (
                    "payment",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="ledger.payment",
                    ),
                ),
                (
                    "shop",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="ledger.shop",
                    ),
                ),
            ],
            options={
                "verbose_name": "historical operation",
                "verbose_name_plural": "historical operations",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
                "triggers": [
                    pgtrigger.compiler.Trigger(
                        name="append_only",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="RAISE EXCEPTION 'append_only: these rows are a permanent record' USING ERRCODE = 'check_violation';",
                            hash="d892041aba76a068eabccc13bbb845093fd1a4e7",
                            operation="UPDATE OR DELETE",
                            pgid="pgtrigger_append_only_6af40",
                            table="ledger_historicaloperation",
                            when="BEFORE",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="never_truncated",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="RAISE EXCEPTION 'never_truncated: these rows are a permanent record' USING ERRCODE = 'check_violation';",
                            hash="b281f5724eba4ddf4456c6713f6842a69b906f07",
                            level="STATEMENT",
                            operation="TRUNCATE",
                            pgid="pgtrigger_never_truncated_20cff",
                            table="ledger_historicaloperation",
                            when="BEFORE",
                        ),
                    ),
                ],
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="HistoricalOutsideRefund",
            fields=[
                ("id", models.BigIntegerField(auto_created=True, blank=True, db_index=True, verbose_name="ID")),
                (
                    "actor_kind",
                    models.CharField(
                        choices=[
                            ("person", "Person"),
                            ("agent", "Agent"),
                            ("integration", "Shop system"),
                            ("worker", "Worker"),
                            ("processor", "Processor"),
                            ("operator", "Command line"),
                        ],
                        max_length=16,
                    ),
                ),
                ("actor_id", models.CharField(max_length=64)),
                ("row_signature", models.CharField(editable=False, max_length=100)),
                ("reference", models.CharField(max_length=200)),
                (
                    "origin",
                    models.CharField(
                        choices=[
                            ("elsewhere", "Made elsewhere"),
                            ("parked", "Waiting for a hand-off’s confirmation"),
                            ("hand_off", "Confirmed as a hand-off"),
                            ("duplicate", "Second refund with our id"),
                            ("after_release", "Paid after it was released"),
                            ("mismatch", "Bears our id, but not our terms"),
                            ("other_means", "Paid by other means"),
                        ],
                        max_length=16,
                    ),
                ),
                ("operation_id", models.UUIDField(null=True)),
                ("amount_minor", models.PositiveBigIntegerField()),
                ("currency", models.CharField(max_length=3)),
                ("is_live", models.BooleanField()),
                ("made_at", models.DateTimeField()),
                ("history_user_id", models.BigIntegerField(null=True)),
                ("history_change_reason", models.TextField()),
                ("history_id", models.BigAutoField(editable=False, primary_key=True, serialize=False)),
                ("history_date", models.DateTimeField(db_index=True)),
                (
                    "history_type",
                    models.CharField(choices=[("+", "Created"), ("~", "Changed"), ("-", "Deleted")], max_length=1),
                ),
                (
                    "payment",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="ledger.payment",
                    ),
                ),
            ],
            options={
                "verbose_name": "historical outside refund",
                "verbose_name_plural": "historical outside refunds",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
                "triggers": [
                    pgtrigger.compiler.Trigger(
                        name="append_only",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="RAISE EXCEPTION 'append_only: these rows are a permanent record' USING ERRCODE = 'check_violation';",
                            hash="3a4991d2510b0e7bfe17d9cb3cdd00a4433353da",
                            operation="UPDATE OR DELETE",
                            pgid="pgtrigger_append_only_1d3b3",
                            table="ledger_historicaloutsiderefund",
                            when="BEFORE",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="never_truncated",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="RAISE EXCEPTION 'never_truncated: these rows are a permanent record' USING ERRCODE = 'check_violation';",
                            hash="b51bb3f6d2aa7ce7958200a4e478365e35ccc6bf",
                            level="STATEMENT",
                            operation="TRUNCATE",
                            pgid="pgtrigger_never_truncated_c05a2",
                            table="ledger_historicaloutsiderefund",
                            when="BEFORE",
                        ),
                    ),
                ],
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="Operation",
            fields=[
                ("id", models.UUIDField(primary_key=True, serialize=False)),
                ("group", models.UUIDField()),
                ("amount_minor", models.PositiveBigIntegerField()),
                ("currency", models.CharField(max_length=3)),
                ("terms", models.JSONField()),
                ("terms_digest", models.CharField(max_length=64)),
                ("is_hand_off", models.BooleanField(default=False)),
                ("request", models.JSONField(null=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("reserved", "Reserved"),
                            ("sending", "Sending"),
                            ("unknown", "Not confirmed"),
                            ("pending", "With the processor"),
                            ("succeeded", "Refunded"),
                            ("in_repair", "In repair"),
                            ("returned", "Returned"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                        ],
                        default="reserved",
                        max_length=10,
                    ),
                ),
                (
                    "state_source",
                    models.CharField(
                        choices=[
                            ("desk", "the desk"),
                            ("reply", "the processor’s reply"),
                            ("look_up", "a look-up at the processor"),
                            ("webhook", "the processor’s notification"),
                            ("statement", "a statement"),
                            ("person", "a person’s record"),
                            ("shop", "the shop’s records"),
                        ],
                        default="desk",
                        max_length=10,
                    ),
                ),
                ("state_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("paid_minor", models.PositiveBigIntegerField()),
                ("reference", models.CharField(blank=True, max_length=200)),
                ("bank_reference", models.CharField(blank=True, max_length=200)),
                ("failure_code", models.CharField(blank=True, max_length=100)),
                ("succeeded_at", models.DateTimeField(null=True)),
                ("has_stray_refund", models.BooleanField(default=False)),
                ("admitted_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("attempt_count", models.PositiveIntegerField(default=0)),
                ("first_attempt_at", models.DateTimeField(null=True)),
                ("last_attempt_at", models.DateTimeField(null=True)),
                ("lease_ends_at", models.DateTimeField(null=True)),
                ("unknown_since", models.DateTimeField(null=True)),
                ("may_resend", models.BooleanField(default=True)),
                ("claimed_by", models.BigIntegerField(null=True)),
                ("for_robot", models.BooleanField(default=False)),
                ("robot_took_at", models.DateTimeField(null=True)),
                ("due_at", models.DateTimeField(null=True)),
                ("checked_at", models.DateTimeField(null=True)),
                ("news_tick", models.BigIntegerField(default=0)),
                (
                    "account",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="operations",
                        to="ledger.account",
                    ),
                ),
                (
                    "order",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="operations", to="ledger.order"
                    ),
                ),
                (
                    "payment",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="operations", to="ledger.payment"
                    ),
                ),
                (
                    "shop",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="operations",
                        to="ledger.shop",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("due_at__isnull", False)), fields=["due_at"], name="operation_due"
                    ),
                    models.Index(fields=["account", "admitted_at"], name="operation_by_day"),
                    models.Index(fields=["shop", "created_at"], name="operation_by_age"),
                    models.Index(
                        condition=models.Q(("state", "succeeded"), _negated=True),
                        fields=["shop", "state"],
                        name="operation_not_paid",
                    ),
                    models.Index(fields=["reference"], name="operation_by_reference"),
                ],
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(("amount_minor__gt", 0), ("paid_minor__gt", 0)), name="operation_moves_money"
                    ),
                    models.UniqueConstraint(
                        condition=models.Q(("reference", ""), _negated=True),
                        fields=("payment", "reference"),
                        name="reference_has_one_operation",
                    ),
                ],
                "triggers": [
                    pgtrigger.compiler.Trigger(
                        name="never_deleted",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="RAISE EXCEPTION 'never_deleted: these rows are a permanent record' USING ERRCODE = 'check_violation';",
                            hash="8a817c8fd544426c2334296c2a5fe817244f4cae",
                            operation="DELETE",
                            pgid="pgtrigger_never_deleted_edcca",
                            table="ledger_operation",
                            when="BEFORE",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="never_truncated",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="RAISE EXCEPTION 'never_truncated: these rows are a permanent record' USING ERRCODE = 'check_violation';",
                            hash="f30b687eef5876770f81c9f7baa4456f74ff7989",
                            level="STATEMENT",
                            operation="TRUNCATE",
                            pgid="pgtrigger_never_truncated_591a3",
                            table="ledger_operation",
                            when="BEFORE",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="fixed_columns",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            condition="WHEN (ROW(OLD.id, OLD.shop_id, OLD.order_id, OLD.payment_id, OLD.account_id, OLD.amount_minor, OLD.currency, OLD.terms, OLD.terms_digest, OLD.is_hand_off, OLD.request) IS DISTINCT FROM ROW(NEW.id, NEW.shop_id, NEW.order_id, NEW.payment_id, NEW.account_id, NEW.amount_minor, NEW.currency, NEW.terms, NEW.terms_digest, NEW.is_hand_off, NEW.request))",
                            func="RAISE EXCEPTION 'fixed_columns: id, shop_id, order_id, payment_id, account_id, amount_minor, currency, terms, terms_digest, is_hand_off, request never change' USING ERRCODE = 'check_violation';",
                            hash="f08ec7458ca5c9f19d92e8f3160b242804e74664",
                            operation="UPDATE",
                            pgid="pgtrigger_fixed_columns_3f004",
                            table="ledger_operation",
                            when="BEFORE",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="change_is_recorded",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            constraint="CONSTRAINT",
                            func="\n        IF (SELECT state FROM ledger_operation WHERE id = NEW.id) IS DISTINCT FROM\n           (SELECT state FROM ledger_historicaloperation WHERE id = NEW.id ORDER BY history_id DESC LIMIT 1)\n        THEN RAISE EXCEPTION 'change_is_recorded: ledger_operation.state changed with no history row' USING ERRCODE = 'check_violation'; END IF;\n         RETURN NULL;",
                            hash="c2c58d02a444d8148be1fb5dd62da520667cba2e",
                            operation='INSERT OR UPDATE OF "state"',
                            pgid="pgtrigger_change_is_recorded_7e263",
                            table="ledger_operation",
                            timing="DEFERRABLE INITIALLY DEFERRED",
                            when="AFTER",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="follows_the_state_table",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="\n            IF TG_OP = 'INSERT' THEN\n                IF NEW.state <> 'reserved' OR NEW.paid_minor <> NEW.amount_minor\n                THEN RAISE EXCEPTION 'follows_the_state_table: an operation starts by reserving its amount' USING ERRCODE = 'check_violation'; END IF;\n                RETURN NEW;\n            END IF;\n            IF OLD.state <> NEW.state AND (OLD.state, NEW.state) NOT IN (('reserved', 'cancelled'), ('reserved', 'failed'), ('reserved', 'in_repair'), ('reserved', 'pending'), ('reserved', 'sending'), ('reserved', 'succeeded'), ('reserved', 'unknown'), ('sending', 'failed'), ('sending', 'in_repair'), ('sending', 'pending'), ('sending', 'reserved'), ('sending', 'succeeded'), ('sending', 'unknown'), ('unknown', 'failed'), ('unknown', 'in_repair'), ('unknown', 'pending'), ('unknown', 'sending'), ('unknown', 'succeeded'), ('pending', 'failed'), ('pending', 'in_repair'), ('pending', 'succeeded'), ('succeeded', 'in_repair'), ('succeeded', 'pending'), ('succeeded', 'returned'), ('in_repair', 'returned'), ('in_repair', 'succeeded'))\n            THEN RAISE EXCEPTION 'follows_the_state_table: no such move' USING ERRCODE = 'check_violation'; END IF;\n            IF OLD.unknown_since IS NOT NULL AND (NEW.state = 'reserved' OR NEW.unknown_since IS NULL)\n            THEN RAISE EXCEPTION 'follows_the_state_table: once unknown, never reserved' USING ERRCODE = 'check_violation'; END IF;\n            IF OLD.reference <> ''\n               AND (NEW.reference <> OLD.reference OR NEW.paid_minor NOT IN (OLD.paid_minor, NEW.amount_minor))\n            THEN RAISE EXCEPTION 'follows_the_state_table: what was paid cannot be rewritten' USING ERRCODE = 'check_violation'; END IF;\n            RETURN NEW;\n        ",
                            hash="4bf2d2c225c4dd4efb94ab90caa2e4da0d64559e",
                            operation="INSERT OR UPDATE",
                            pgid="pgtrigger_follows_the_state_table_b2003",
                            table="ledger_operation",
                            when="BEFORE",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="totals_add_up",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            constraint="CONSTRAINT",
                            func="\n        IF NOT EXISTS (\n            SELECT FROM ledger_payment p WHERE p.id = NEW.payment_id\n            AND (p.reserved_minor, p.refunded_minor, p.elsewhere_minor, p.excess_minor, p.disputed_minor)\n                = (SELECT COALESCE(SUM(e.reserved_minor), 0), COALESCE(SUM(e.refunded_minor), 0), COALESCE(SUM(e.elsewhere_minor), 0), COALESCE(SUM(e.excess_minor), 0), COALESCE(SUM(e.disputed_minor), 0) FROM ledger_entry e WHERE e.payment_id = p.id)\n            AND (p.reserved_minor, p.refunded_minor)\n                = (SELECT COALESCE(SUM(LEAST(o.amount_minor, o.paid_minor)) FILTER (WHERE o.state IN ('reserved', 'sending', 'unknown', 'pending', 'in_repair')), 0), COALESCE(SUM(LEAST(o.amount_minor, o.paid_minor)) FILTER (WHERE o.state IN ('succeeded')), 0)\n                   FROM ledger_operation o WHERE o.payment_id = p.id)\n        ) THEN RAISE EXCEPTION 'totals_add_up: a payment must equal its entries and its operations' USING ERRCODE = 'check_violation'; END IF;\n         RETURN NULL;",
                            hash="822a9fac93bbd0b73562efd748b0d3e97d587920",
                            operation='INSERT OR UPDATE OF "state", "paid_minor"',
                            pgid="pgtrigger_totals_add_up_34e21",
                            table="ledger_operation",
                            timing="DEFERRABLE INITIALLY DEFERRED",
                            when="AFTER",
                        ),
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="OutsideRefund",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("reference", models.CharField(max_length=200)),
                (
                    "origin",
                    models.CharField(
                        choices=[
                            ("elsewhere", "Made elsewhere"),
                            ("parked", "Waiting for a hand-off’s confirmation"),
                            ("hand_off", "Confirmed as a hand-off"),
                            ("duplicate", "Second refund with our id"),
                            ("after_release", "Paid after it was released"),
                            ("mismatch", "Bears our id, but not our terms"),
                            ("other_means", "Paid by other means"),
                        ],
                        max_length=16,
                    ),
                ),
                ("operation_id", models.UUIDField(db_index=True, null=True)),
                ("amount_minor", models.PositiveBigIntegerField()),
                ("currency", models.CharField(max_length=3)),
                ("is_live", models.BooleanField()),
                ("made_at", models.DateTimeField()),
                ("news_tick", models.BigIntegerField(default=0)),
                (
                    "payment",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="outside_refunds",
                        to="ledger.payment",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
                "indexes": [models.Index(fields=["reference"], name="outside_refund_by_reference")],
                "constraints": [
                    models.UniqueConstraint(fields=("payment", "reference"), name="outside_refund_is_booked_once")
                ],
                "triggers": [
                    pgtrigger.compiler.Trigger(
                        name="never_deleted",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="RAISE EXCEPTION 'never_deleted: these rows are a permanent record' USING ERRCODE = 'check_violation';",
                            hash="dd9d468ed45892f818f7f1e0110637f917c555b5",
                            operation="DELETE",
                            pgid="pgtrigger_never_deleted_2e3e1",
                            table="ledger_outsiderefund",
                            when="BEFORE",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="never_truncated",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="RAISE EXCEPTION 'never_truncated: these rows are a permanent record' USING ERRCODE = 'check_violation';",
                            hash="ebee82d1ef1c7ab6779145684d13cbc6387f2187",
                            level="STATEMENT",
                            operation="TRUNCATE",
                            pgid="pgtrigger_never_truncated_15735",
                            table="ledger_outsiderefund",
                            when="BEFORE",
                        ),
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Attempt",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "actor_kind",
                    models.CharField(
                        choices=[
                            ("person", "Person"),
                            ("agent", "Agent"),
                            ("integration", "Shop system"),
                            ("worker", "Worker"),
                            ("processor", "Processor"),
                            ("operator", "Command line"),
                        ],
                        max_length=16,
                    ),
                ),
                ("actor_id", models.CharField(max_length=64)),
                ("row_signature", models.CharField(editable=False, max_length=100)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("number", models.PositiveIntegerField()),
                ("lease_ends_at", models.DateTimeField(null=True)),
                (
                    "operation",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="attempts",
                        to="ledger.operation",
                    ),
                ),
            ],
            options={
                "ordering": ["number"],
                "abstract": False,
                "constraints": [
                    models.UniqueConstraint(fields=("operation", "number"), name="attempt_number_is_unique")
                ],
                "triggers": [
                    pgtrigger.compiler.Trigger(
                        name="append_only",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="RAISE EXCEPTION 'append_only: these rows are a permanent record' USING ERRCODE = 'check_violation';",
                            hash="1f8d307f91ec108f4b07ba3eae09e36466eaa1f7",
                            operation="UPDATE OR DELETE",
                            pgid="pgtrigger_append_only_ee941",
                            table="ledger_attempt",
                            when="BEFORE",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="never_truncated",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="RAISE EXCEPTION 'never_truncated: these rows are a permanent record' USING ERRCODE = 'check_violation';",
                            hash="6c9076645f944fb254625e8e4e684a6085bfefb8",
                            level="STATEMENT",
                            operation="TRUNCATE",
                            pgid="pgtrigger_never_truncated_ea4c2",
                            table="ledger_attempt",
                            when="BEFORE",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="attempt_was_admitted",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="\n            IF NOT EXISTS (\n                SELECT FROM ledger_operation o\n                WHERE o.id = NEW.operation_id AND o.state = 'sending' AND o.attempt_count = NEW.number\n            ) THEN RAISE EXCEPTION 'attempt_was_admitted: only an operation that is sending has a new attempt' USING ERRCODE = 'check_violation'; END IF;\n            RETURN NEW;\n        ",
                            hash="fa7cad8e202b5a37ea4da5664a40eddd4d78bb56",
                            operation="INSERT",
                            pgid="pgtrigger_attempt_was_admitted_bad50",
                            table="ledger_attempt",
                            when="BEFORE",
                        ),
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Confirmation",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "actor_kind",
                    models.CharField(
                        choices=[
                            ("person", "Person"),
                            ("agent", "Agent"),
                            ("integration", "Shop system"),
                            ("worker", "Worker"),
                            ("processor", "Processor"),
                            ("operator", "Command line"),
                        ],
                        max_length=16,
                    ),
                ),
                ("actor_id", models.CharField(max_length=64)),
                ("row_signature", models.CharField(editable=False, max_length=100)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("reference", models.CharField(max_length=200)),
                ("amount_minor", models.PositiveBigIntegerField()),
                ("currency", models.CharField(max_length=3)),
                (
                    "note",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="ledger.note",
                    ),
                ),
                (
                    "operation",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="confirmations", to="ledger.operation"
                    ),
                ),
            ],
            options={
                "abstract": False,
                "triggers": [
                    pgtrigger.compiler.Trigger(
                        name="append_only",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="RAISE EXCEPTION 'append_only: these rows are a permanent record' USING ERRCODE = 'check_violation';",
                            hash="57cf9dc722e070f65c19aeee6400a3e2af7e8989",
                            operation="UPDATE OR DELETE",
                            pgid="pgtrigger_append_only_a4ec0",
                            table="ledger_confirmation",
                            when="BEFORE",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="never_truncated",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="RAISE EXCEPTION 'never_truncated: these rows are a permanent record' USING ERRCODE = 'check_violation';",
                            hash="743d8abc629a5315641e6ac1302088e77574d373",
                            level="STATEMENT",
                            operation="TRUNCATE",
                            pgid="pgtrigger_never_truncated_b4ea2",
                            table="ledger_confirmation",
                            when="BEFORE",
                        ),
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Entry",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "actor_kind",
                    models.CharField(
                        choices=[
                            ("person", "Person"),
                            ("agent", "Agent"),
                            ("integration", "Shop system"),
                            ("worker", "Worker"),
                            ("processor", "Processor"),
                            ("operator", "Command line"),
                        ],
                        max_length=16,
                    ),
                ),
                ("actor_id", models.CharField(max_length=64)),
                ("row_signature", models.CharField(editable=False, max_length=100)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("reserve", "Reserved"),
                            ("refund", "Refunded"),
                            ("release", "Released"),
                            ("reversal", "Reversed"),
                            ("correction", "Corrected"),
                            ("opening", "Opening balance"),
                            ("outside", "Outside the desk"),
                            ("absorbed", "Part of the opening balance"),
                            ("dispute", "Dispute"),
                        ],
                        max_length=10,
                    ),
                ),
                (
                    "source",
                    models.CharField(
                        choices=[
                            ("desk", "the desk"),
                            ("reply", "the processor’s reply"),
                            ("look_up", "a look-up at the processor"),
                            ("webhook", "the processor’s notification"),
                            ("statement", "a statement"),
                            ("person", "a person’s record"),
                            ("shop", "the shop’s records"),
                        ],
                        max_length=10,
                    ),
                ),
                ("reference", models.CharField(blank=True, max_length=200)),
                ("reserved_minor", models.BigIntegerField(default=0)),
                ("refunded_minor", models.BigIntegerField(default=0)),
                ("elsewhere_minor", models.BigIntegerField(default=0)),
                ("excess_minor", models.BigIntegerField(default=0)),
                ("disputed_minor", models.BigIntegerField(default=0)),
                (
                    "operation",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="entries",
                        to="ledger.operation",
                    ),
                ),
                (
                    "payment",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="entries", to="ledger.payment"
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
                "abstract": False,
                "indexes": [models.Index(fields=["created_at"], name="entry_by_date")],
                "triggers": [
                    pgtrigger.compiler.Trigger(
                        name="append_only",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="RAISE EXCEPTION 'append_only: these rows are a permanent record' USING ERRCODE = 'check_violation';",
                            hash="674b3dc2d3b1624ec3d3a59898f4a8c7cb41bfcb",
                            operation="UPDATE OR DELETE",
                            pgid="pgtrigger_append_only_af900",
                            table="ledger_entry",
                            when="BEFORE",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="never_truncated",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="RAISE EXCEPTION 'never_truncated: these rows are a permanent record' USING ERRCODE = 'check_violation';",
                            hash="ffac54cbaa297a8922d46a77c4e4afb845c45f83",
                            level="STATEMENT",
                            operation="TRUNCATE",
                            pgid="pgtrigger_never_truncated_69bc3",
                            table="ledger_entry",
                            when="BEFORE",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="totals_add_up",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            constraint="CONSTRAINT",
                            func="\n        IF NOT EXISTS (\n            SELECT FROM ledger_payment p WHERE p.id = NEW.payment_id\n            AND (p.reserved_minor, p.refunded_minor, p.elsewhere_minor, p.excess_minor, p.disputed_minor)\n                = (SELECT COALESCE(SUM(e.reserved_minor), 0), COALESCE(SUM(e.refunded_minor), 0), COALESCE(SUM(e.elsewhere_minor), 0), COALESCE(SUM(e.excess_minor), 0), COALESCE(SUM(e.disputed_minor), 0) FROM ledger_entry e WHERE e.payment_id = p.id)\n            AND (p.reserved_minor, p.refunded_minor)\n                = (SELECT COALESCE(SUM(LEAST(o.amount_minor, o.paid_minor)) FILTER (WHERE o.state IN ('reserved', 'sending', 'unknown', 'pending', 'in_repair')), 0), COALESCE(SUM(LEAST(o.amount_minor, o.paid_minor)) FILTER (WHERE o.state IN ('succeeded')), 0)\n                   FROM ledger_operation o WHERE o.payment_id = p.id)\n        ) THEN RAISE EXCEPTION 'totals_add_up: a payment must equal its entries and its operations' USING ERRCODE = 'check_violation'; END IF;\n         RETURN NULL;",
                            hash="9acd615e07067767b86b2a9a3dc17bf5aec9b596",
                            operation="INSERT",
                            pgid="pgtrigger_totals_add_up_45bdd",
                            table="ledger_entry",
                            timing="DEFERRABLE INITIALLY DEFERRED",
                            when="AFTER",
                        ),
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Finding",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "actor_kind",
                    models.CharField(
                        choices=[
                            ("person", "Person"),
                            ("agent", "Agent"),
                            ("integration", "Shop system"),
                            ("worker", "Worker"),
                            ("processor", "Processor"),
                            ("operator", "Command line"),
                        ],
                        max_length=16,
                    ),
                ),
                ("actor_id", models.CharField(max_length=64)),
                ("row_signature", models.CharField(editable=False, max_length=100)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("operation_state_at", models.DateTimeField()),
                ("solo", models.BooleanField(default=False)),
                (
                    "evidence",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="ledger.note"
                    ),
                ),
                (
                    "operation",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="findings", to="ledger.operation"
                    ),
                ),
            ],
            options={
                "abstract": False,
                "triggers": [
                    pgtrigger.compiler.Trigger(
                        name="append_only",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="RAISE EXCEPTION 'append_only: these rows are a permanent record' USING ERRCODE = 'check_violation';",
                            hash="f6b3685bbbb878907bf8d477a55780250b73bd3f",
                            operation="UPDATE OR DELETE",
                            pgid="pgtrigger_append_only_f8238",
                            table="ledger_finding",
                            when="BEFORE",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="never_truncated",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="RAISE EXCEPTION 'never_truncated: these rows are a permanent record' USING ERRCODE = 'check_violation';",
                            hash="622d298d3b6a8651eb5c23e3a487b1cb37ef844e",
                            level="STATEMENT",
                            operation="TRUNCATE",
                            pgid="pgtrigger_never_truncated_f92ca",
                            table="ledger_finding",
                            when="BEFORE",
                        ),
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Reply",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "actor_kind",
                    models.CharField(
                        choices=[
                            ("person", "Person"),
                            ("agent", "Agent"),
                            ("integration", "Shop system"),
                            ("worker", "Worker"),
                            ("processor", "Processor"),
                            ("operator", "Command line"),
                        ],
                        max_length=16,
                    ),
                ),
                ("actor_id", models.CharField(max_length=64)),
                ("row_signature", models.CharField(editable=False, max_length=100)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "verdict",
                    models.CharField(
                        choices=[
                            ("accepted", "Accepted"),
                            ("rejected", "Rejected"),
                            ("not_executed", "Not carried out"),
                            ("unknown", "No clear answer"),
                        ],
                        max_length=16,
                    ),
                ),
                ("http_status", models.PositiveIntegerField(null=True)),
                ("code", models.CharField(blank=True, max_length=100)),
                ("request_id", models.CharField(blank=True, max_length=200)),
                ("replayed", models.BooleanField(default=False)),
                ("reference", models.CharField(blank=True, max_length=200)),
                (
                    "attempt",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT, related_name="reply", to="ledger.attempt"
                    ),
                ),
            ],
            options={
                "abstract": False,
                "triggers": [
                    pgtrigger.compiler.Trigger(
                        name="append_only",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="RAISE EXCEPTION 'append_only: these rows are a permanent record' USING ERRCODE = 'check_violation';",
                            hash="beaa1eef9f27749d89d607085d280e3470916260",
                            operation="UPDATE OR DELETE",
                            pgid="pgtrigger_append_only_d4f52",
                            table="ledger_reply",
                            when="BEFORE",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="never_truncated",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="RAISE EXCEPTION 'never_truncated: these rows are a permanent record' USING ERRCODE = 'check_violation';",
                            hash="6ad7e0cc54584cd2a2cb1fa7af72a38578e5c3d8",
                            level="STATEMENT",
                            operation="TRUNCATE",
                            pgid="pgtrigger_never_truncated_b01f2",
                            table="ledger_reply",
                            when="BEFORE",
                        ),
                    ),
                ],
            },
        ),
    ]
