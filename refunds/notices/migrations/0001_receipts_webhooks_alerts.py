import uuid

import django.contrib.postgres.fields
import django.db.models.deletion
import django.utils.timezone
import pgtrigger.compiler
import simple_history.models
from django.db import migrations, models

import refunds.notices.models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("ledger", "0002_news_tick"),
    ]

    operations = [
        migrations.CreateModel(
            name="Alert",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("queued_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("due_at", models.DateTimeField(null=True)),
                ("attempt_count", models.PositiveIntegerField(default=0)),
                (
                    "problem",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("unreachable", "The server could not be reached"),
                            ("timed_out", "The server did not answer in time"),
                            ("unknown_host", "The host name was not found"),
                            ("not_allowed", "The address is not one that the desk may call"),
                            ("tls", "The secure connection could not be verified"),
                            ("unreadable", "The answer could not be read"),
                            ("redirected", "The server redirected, and redirects are not followed"),
                            ("refused", "The server refused it"),
                            ("recipient_refused", "The mail server refused the address"),
                            ("bad_address", "The email address cannot be used"),
                            ("turned_off", "The endpoint was turned off"),
                            ("expired", "It could not be sent within three days"),
                        ],
                        max_length=20,
                    ),
                ),
                ("status", models.PositiveIntegerField(null=True)),
                ("sent_at", models.DateTimeField(null=True)),
                ("channel", models.CharField(choices=[("email", "Email"), ("slack", "Slack")], max_length=5)),
                (
                    "topic",
                    models.CharField(
                        choices=[
                            ("switch", "Refunds are switched off"),
                            ("exception", "A new exception is opened"),
                            ("proposal", "A proposal needs a supervisor"),
                            ("test", "Test"),
                        ],
                        max_length=10,
                    ),
                ),
                ("subject_id", models.CharField(blank=True, db_index=True, max_length=64)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("waiting", "Waiting"),
                            ("sent", "Sent"),
                            ("not_needed", "No longer needed"),
                            ("failed", "Failed"),
                        ],
                        default="waiting",
                        max_length=10,
                    ),
                ),
                (
                    "shop",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="alerts",
                        to="ledger.shop",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(condition=models.Q(("due_at__isnull", False)), fields=["due_at"], name="alert_due"),
                    models.Index(fields=["shop", "channel", "sent_at"], name="alert_by_channel"),
                ],
            },
        ),
        migrations.CreateModel(
            name="AlertSettings",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "topics",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(
                            choices=[
                                ("switch", "Refunds are switched off"),
                                ("exception", "A new exception is opened"),
                                ("proposal", "A proposal needs a supervisor"),
                            ],
                            max_length=10,
                        ),
                        default=refunds.notices.models.every_alert_topic,
                        size=None,
                    ),
                ),
                ("email_supervisors", models.BooleanField(default=True)),
                (
                    "other_emails",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.EmailField(max_length=254), default=list, size=None
                    ),
                ),
                ("encrypted_slack_url", models.TextField(blank=True)),
                (
                    "shop",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT, related_name="alert_settings", to="ledger.shop"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Endpoint",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("name", models.CharField(max_length=100)),
                ("host", models.CharField(max_length=255)),
                ("encrypted_url", models.TextField()),
                (
                    "topics",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(
                            choices=[("proposal", "Proposals"), ("refund", "Refunds"), ("exception", "Exceptions")],
                            max_length=10,
                        ),
                        size=None,
                    ),
                ),
                ("is_on", models.BooleanField(default=True)),
                ("encrypted_secret", models.TextField()),
                ("encrypted_old_secret", models.TextField(blank=True)),
                ("old_secret_ends_at", models.DateTimeField(null=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("removed_at", models.DateTimeField(null=True)),
                ("failures_in_a_row", models.PositiveIntegerField(default=0)),
                ("rests_until", models.DateTimeField(null=True)),
                (
                    "shop",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="endpoints", to="ledger.shop"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="HistoricalAlertSettings",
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
                (
                    "topics",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(
                            choices=[
                                ("switch", "Refunds are switched off"),
                                ("exception", "A new exception is opened"),
                                ("proposal", "A proposal needs a supervisor"),
                            ],
                            max_length=10,
                        ),
                        default=refunds.notices.models.every_alert_topic,
                        size=None,
                    ),
                ),
                ("email_supervisors", models.BooleanField(default=True)),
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
                "verbose_name": "historical alert settings",
                "verbose_name_plural": "historical alert settingss",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
                "triggers": [
                    pgtrigger.compiler.Trigger(
                        name="append_only",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="RAISE EXCEPTION 'append_only: these rows are a permanent record' USING ERRCODE = 'check_violation';",
                            hash="e86568717d93fbaaf4271e0efb348604686888fd",
                            operation="UPDATE OR DELETE",
                            pgid="pgtrigger_append_only_decb8",
                            table="notices_historicalalertsettings",
                            when="BEFORE",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="never_truncated",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="RAISE EXCEPTION 'never_truncated: these rows are a permanent record' USING ERRCODE = 'check_violation';",
                            hash="f64cd57f2ad128281a6fb150f3c47f243ed5abef",
                            level="STATEMENT",
                            operation="TRUNCATE",
                            pgid="pgtrigger_never_truncated_2b5b3",
                            table="notices_historicalalertsettings",
                            when="BEFORE",
                        ),
                    ),
                ],
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="HistoricalEndpoint",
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
                ("name", models.CharField(max_length=100)),
                ("host", models.CharField(max_length=255)),
                (
                    "topics",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(
                            choices=[("proposal", "Proposals"), ("refund", "Refunds"), ("exception", "Exceptions")],
                            max_length=10,
                        ),
                        size=None,
                    ),
                ),
                ("is_on", models.BooleanField(default=True)),
                ("old_secret_ends_at", models.DateTimeField(null=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("removed_at", models.DateTimeField(null=True)),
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
                "verbose_name": "historical endpoint",
                "verbose_name_plural": "historical endpoints",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
                "triggers": [
                    pgtrigger.compiler.Trigger(
                        name="append_only",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="RAISE EXCEPTION 'append_only: these rows are a permanent record' USING ERRCODE = 'check_violation';",
                            hash="b2eb56a8d3c6e971954a702abb25cd10f470f53b",
                            operation="UPDATE OR DELETE",
                            pgid="pgtrigger_append_only_e6147",
                            table="notices_historicalendpoint",
                            when="BEFORE",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="never_truncated",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="RAISE EXCEPTION 'never_truncated: these rows are a permanent record' USING ERRCODE = 'check_violation';",
                            hash="b8b8d8f01ad31763c060f5dce1d51284c26e0ccb",
                            level="STATEMENT",
                            operation="TRUNCATE",
                            pgid="pgtrigger_never_truncated_56ded",
                            table="notices_historicalendpoint",
                            when="BEFORE",
                        ),
                    ),
                ],
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="HistoricalReceipt",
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
                ("queued_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("attempt_count", models.PositiveIntegerField(default=0)),
                (
                    "problem",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("unreachable", "The server could not be reached"),
                            ("timed_out", "The server did not answer in time"),
                            ("unknown_host", "The host name was not found"),
                            ("not_allowed", "The address is not one that the desk may call"),
                            ("tls", "The secure connection could not be verified"),
                            ("unreadable", "The answer could not be read"),
                            ("redirected", "The server redirected, and redirects are not followed"),
                            ("refused", "The server refused it"),
                            ("recipient_refused", "The mail server refused the address"),
                            ("bad_address", "The email address cannot be used"),
                            ("turned_off", "The endpoint was turned off"),
                            ("expired", "It could not be sent within three days"),
                        ],
                        max_length=20,
                    ),
                ),
                ("status", models.PositiveIntegerField(null=True)),
                ("sent_at", models.DateTimeField(null=True)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("waiting", "Waiting to be sent"),
                            ("sent", "Sent"),
                            ("no_address", "No email address"),
                            ("failed", "Could not be sent"),
                            ("withheld", "Withheld"),
                        ],
                        max_length=10,
                    ),
                ),
                ("sent_count", models.PositiveIntegerField(default=0)),
                ("history_user_id", models.BigIntegerField(null=True)),
                ("history_change_reason", models.TextField()),
                ("history_id", models.BigAutoField(editable=False, primary_key=True, serialize=False)),
                ("history_date", models.DateTimeField(db_index=True)),
                (
                    "history_type",
                    models.CharField(choices=[("+", "Created"), ("~", "Changed"), ("-", "Deleted")], max_length=1),
                ),
                (
                    "operation",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="ledger.operation",
                    ),
                ),
            ],
            options={
                "verbose_name": "historical receipt",
                "verbose_name_plural": "historical receipts",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
                "triggers": [
                    pgtrigger.compiler.Trigger(
                        name="append_only",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="RAISE EXCEPTION 'append_only: these rows are a permanent record' USING ERRCODE = 'check_violation';",
                            hash="898eec4b9f68b357e5a8fcc784f0ebb9b371765a",
                            operation="UPDATE OR DELETE",
                            pgid="pgtrigger_append_only_05299",
                            table="notices_historicalreceipt",
                            when="BEFORE",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="never_truncated",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="RAISE EXCEPTION 'never_truncated: these rows are a permanent record' USING ERRCODE = 'check_violation';",
                            hash="7ab2f7b71cf28936d920cba533d4e2ed360d6de0",
                            level="STATEMENT",
                            operation="TRUNCATE",
                            pgid="pgtrigger_never_truncated_c0bed",
                            table="notices_historicalreceipt",
                            when="BEFORE",
                        ),
                    ),
                ],
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="Receipt",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("queued_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("due_at", models.DateTimeField(null=True)),
                ("attempt_count", models.PositiveIntegerField(default=0)),
                (
                    "problem",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("unreachable", "The server could not be reached"),
                            ("timed_out", "The server did not answer in time"),
                            ("unknown_host", "The host name was not found"),
                            ("not_allowed", "The address is not one that the desk may call"),
                            ("tls", "The secure connection could not be verified"),
                            ("unreadable", "The answer could not be read"),
                            ("redirected", "The server redirected, and redirects are not followed"),
                            ("refused", "The server refused it"),
                            ("recipient_refused", "The mail server refused the address"),
                            ("bad_address", "The email address cannot be used"),
                            ("turned_off", "The endpoint was turned off"),
                            ("expired", "It could not be sent within three days"),
                        ],
                        max_length=20,
                    ),
                ),
                ("status", models.PositiveIntegerField(null=True)),
                ("sent_at", models.DateTimeField(null=True)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("waiting", "Waiting to be sent"),
                            ("sent", "Sent"),
                            ("no_address", "No email address"),
                            ("failed", "Could not be sent"),
                            ("withheld", "Withheld"),
                        ],
                        max_length=10,
                    ),
                ),
                ("sent_count", models.PositiveIntegerField(default=0)),
                ("lease", models.UUIDField(null=True)),
                ("subject", models.TextField(blank=True)),
                ("text", models.TextField(blank=True)),
                (
                    "operation",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT, related_name="receipt", to="ledger.operation"
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(condition=models.Q(("due_at__isnull", False)), fields=["due_at"], name="receipt_due")
                ],
            },
        ),
        migrations.CreateModel(
            name="Delivery",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("queued_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("due_at", models.DateTimeField(null=True)),
                ("attempt_count", models.PositiveIntegerField(default=0)),
                (
                    "problem",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("unreachable", "The server could not be reached"),
                            ("timed_out", "The server did not answer in time"),
                            ("unknown_host", "The host name was not found"),
                            ("not_allowed", "The address is not one that the desk may call"),
                            ("tls", "The secure connection could not be verified"),
                            ("unreadable", "The answer could not be read"),
                            ("redirected", "The server redirected, and redirects are not followed"),
                            ("refused", "The server refused it"),
                            ("recipient_refused", "The mail server refused the address"),
                            ("bad_address", "The email address cannot be used"),
                            ("turned_off", "The endpoint was turned off"),
                            ("expired", "It could not be sent within three days"),
                        ],
                        max_length=20,
                    ),
                ),
                ("status", models.PositiveIntegerField(null=True)),
                ("sent_at", models.DateTimeField(null=True)),
                ("message_id", models.UUIDField(default=uuid.uuid4)),
                ("event_id", models.BigIntegerField(null=True)),
                ("order_id", models.BigIntegerField(null=True)),
                ("name", models.CharField(max_length=40)),
                ("subject_id", models.CharField(blank=True, max_length=64)),
                ("happened_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "state",
                    models.CharField(
                        choices=[("waiting", "Waiting"), ("delivered", "Delivered"), ("failed", "Failed")],
                        default="waiting",
                        max_length=10,
                    ),
                ),
                ("body", models.TextField(blank=True)),
                (
                    "endpoint",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="deliveries",
                        to="notices.endpoint",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["endpoint", "id"], name="delivery_log"),
                    models.Index(
                        condition=models.Q(("due_at__isnull", False)),
                        fields=["endpoint", "due_at"],
                        name="delivery_due",
                    ),
                    models.Index(
                        condition=models.Q(("due_at__isnull", False)),
                        fields=["endpoint", "order_id", "id"],
                        name="delivery_in_line",
                    ),
                ],
                "constraints": [
                    models.UniqueConstraint(fields=("endpoint", "event_id"), name="event_has_one_delivery")
                ],
            },
        ),
        migrations.CreateModel(
            name="DeliveryAttempt",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("duration_ms", models.PositiveIntegerField()),
                ("status", models.PositiveIntegerField(null=True)),
                (
                    "problem",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("unreachable", "The server could not be reached"),
                            ("timed_out", "The server did not answer in time"),
                            ("unknown_host", "The host name was not found"),
                            ("not_allowed", "The address is not one that the desk may call"),
                            ("tls", "The secure connection could not be verified"),
                            ("unreadable", "The answer could not be read"),
                            ("redirected", "The server redirected, and redirects are not followed"),
                            ("refused", "The server refused it"),
                            ("recipient_refused", "The mail server refused the address"),
                            ("bad_address", "The email address cannot be used"),
                            ("turned_off", "The endpoint was turned off"),
                            ("expired", "It could not be sent within three days"),
                        ],
                        max_length=20,
                    ),
                ),
                (
                    "delivery",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="attempts", to="notices.delivery"
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
    ]
