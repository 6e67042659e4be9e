import uuid

import django.contrib.postgres.fields
import django.db.models.deletion
import django.db.models.functions.text
import django.utils.timezone
import pgtrigger.compiler
import pgtrigger.migrations
import simple_history.models
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("ledger", "0001_books"),
    ]

    operations = [
        migrations.CreateModel(
            name="Proposal",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("group", models.UUIDField(db_index=True)),
                ("leg", models.PositiveSmallIntegerField(default=0)),
                ("goods_json", models.JSONField()),
                ("deduction_minor", models.PositiveBigIntegerField(default=0)),
                ("amount_minor", models.PositiveBigIntegerField()),
                ("total_minor", models.PositiveBigIntegerField()),
                ("currency", models.CharField(max_length=3)),
                (
                    "reason",
                    models.CharField(
                        choices=[
                            ("damaged", "Damaged"),
                            ("not_received", "Not received"),
                            ("returned", "Returned"),
                            ("cancelled", "Cancelled"),
                            ("duplicate_charge", "Charged twice"),
                            ("goodwill", "Goodwill"),
                            ("other", "Other"),
                        ],
                        max_length=20,
                    ),
                ),
                ("is_computed", models.BooleanField()),
                ("fingerprint", models.CharField(max_length=64)),
                ("terms_digest", models.CharField(max_length=64)),
                (
                    "author_kind",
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
                ("author_id", models.CharField(max_length=64)),
                (
                    "writers",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.BigIntegerField(), default=list, size=None
                    ),
                ),
                ("is_deliberate_repeat", models.BooleanField(default=False)),
                ("requested_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("awaiting_return", "Waiting for the parcel"),
                            ("awaiting_approval", "Waiting for approval"),
                            ("approved", "Approved"),
                            ("rejected", "Rejected"),
                            ("withdrawn", "Withdrawn"),
                            ("superseded", "Replaced"),
                        ],
                        max_length=20,
                    ),
                ),
                ("parcel_received_at", models.DateTimeField(null=True)),
                ("is_escalated", models.BooleanField(default=False)),
                ("explanation", models.TextField(blank=True)),
                ("decided_at", models.DateTimeField(null=True)),
                ("approval_expires_at", models.DateTimeField(null=True)),
                (
                    "flags",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(
                            choices=[
                                ("blocked", "Cannot be approved"),
                                ("look_alike", "Looks like a repeat"),
                                ("sent_back", "Came back"),
                                ("supervisor", "Needs a supervisor"),
                                ("second_person", "Needs two people"),
                                ("competing", "Competes for the balance"),
                                ("bare_amount", "Requested, not computed"),
                            ],
                            max_length=16,
                        ),
                        default=list,
                        size=None,
                    ),
                ),
                ("risk", models.PositiveSmallIntegerField(default=0)),
                ("due_at", models.DateTimeField(null=True)),
                (
                    "deduction_note",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="ledger.note",
                    ),
                ),
                (
                    "justification",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="ledger.note",
                    ),
                ),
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
                    models.OneToOneField(
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="proposal",
                        to="ledger.operation",
                    ),
                ),
                (
                    "order",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="proposals", to="ledger.order"
                    ),
                ),
                (
                    "payment",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="ledger.payment",
                    ),
                ),
                (
                    "shop",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="proposals",
                        to="ledger.shop",
                    ),
                ),
                (
                    "supersedes",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="approvals.proposal",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(condition=models.Q(("due_at__isnull", False)), fields=["due_at"], name="proposal_due"),
                    models.Index(
                        condition=models.Q(("status__in", ("awaiting_return", "awaiting_approval"))),
                        fields=["shop", "requested_at", "id"],
                        name="proposal_queue",
                    ),
                    models.Index(fields=["shop", "created_at", "id"], name="proposal_by_age"),
                    models.Index(
                        condition=models.Q(("status", "approved"), _negated=True),
                        fields=["shop", "status", "created_at", "id"],
                        name="proposal_by_status",
                    ),
                ],
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(("amount_minor__gt", 0), ("operation__isnull", False)),
                        name="proposal_has_its_terms",
                    )
                ],
                "triggers": [
                    pgtrigger.compiler.Trigger(
                        name="never_deleted",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="RAISE EXCEPTION 'never_deleted: these rows are a permanent record' USING ERRCODE = 'check_violation';",
                            hash="1745c1ce3e729b9f0155fc38eb6fdda4b5978fc4",
                            operation="DELETE",
                            pgid="pgtrigger_never_deleted_31491",
                            table="approvals_proposal",
                            when="BEFORE",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="never_truncated",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="RAISE EXCEPTION 'never_truncated: these rows are a permanent record' USING ERRCODE = 'check_violation';",
                            hash="d15991007425c04dbc1171ec05213c0fc3695f02",
                            level="STATEMENT",
                            operation="TRUNCATE",
                            pgid="pgtrigger_never_truncated_709df",
                            table="approvals_proposal",
                            when="BEFORE",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="fixed_columns",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            condition="WHEN (ROW(OLD.shop_id, OLD.order_id, OLD.payment_id, OLD.operation_id, OLD.goods_json, OLD.deduction_minor, OLD.amount_minor, OLD.total_minor, OLD.currency, OLD.reason, OLD.fingerprint, OLD.terms_digest, OLD.writers) IS DISTINCT FROM ROW(NEW.shop_id, NEW.order_id, NEW.payment_id, NEW.operation_id, NEW.goods_json, NEW.deduction_minor, NEW.amount_minor, NEW.total_minor, NEW.currency, NEW.reason, NEW.fingerprint, NEW.terms_digest, NEW.writers))",
                            func="RAISE EXCEPTION 'fixed_columns: shop_id, order_id, payment_id, operation_id, goods_json, deduction_minor, amount_minor, total_minor, currency, reason, fingerprint, terms_digest, writers never change' USING ERRCODE = 'check_violation';",
                            hash="213ed680d3a2915cea696ce6bba10ba4312e51ca",
                            operation="UPDATE",
                            pgid="pgtrigger_fixed_columns_b4f28",
                            table="approvals_proposal",
                            when="BEFORE",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="change_is_recorded",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            constraint="CONSTRAINT",
                            func="\n        IF (SELECT status FROM approvals_proposal WHERE id = NEW.id) IS DISTINCT FROM\n           (SELECT status FROM approvals_historicalproposal WHERE id = NEW.id ORDER BY history_id DESC LIMIT 1)\n        THEN RAISE EXCEPTION 'change_is_recorded: approvals_proposal.status changed with no history row' USING ERRCODE = 'check_violation'; END IF;\n         RETURN NULL;",
                            hash="ec9caa0a903ac6e33d27108e41ce2780f1150009",
                            operation='INSERT OR UPDATE OF "status"',
                            pgid="pgtrigger_change_is_recorded_7c74c",
                            table="approvals_proposal",
                            timing="DEFERRABLE INITIALLY DEFERRED",
                            when="AFTER",
                        ),
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="ApprovedOperation",
            fields=[],
            options={
                "proxy": True,
            },
            bases=("ledger.operation",),
        ),
        migrations.CreateModel(
            name="User",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("password", models.CharField(max_length=128, verbose_name="password")),
                ("last_login", models.DateTimeField(blank=True, null=True, verbose_name="last login")),
                ("email", models.EmailField(max_length=254, unique=True)),
                ("name", models.CharField(blank=True, max_length=200)),
                ("is_active", models.BooleanField(default=True)),
                ("locale", models.CharField(blank=True, max_length=20)),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        django.db.models.functions.text.Lower("email"), name="email_is_unique_in_any_case"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="HistoricalPolicy",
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
                ("return_window_days", models.PositiveIntegerField(blank=True, null=True)),
                ("refuse_late_requests", models.BooleanField(default=False)),
                (
                    "refused_order_states",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(
                            choices=[
                                ("unshipped", "Not shipped"),
                                ("shipped", "Shipped"),
                                ("delivered", "Delivered"),
                                ("cancelled", "Cancelled"),
                            ],
                            max_length=10,
                        ),
                        blank=True,
                        default=list,
                        size=None,
                    ),
                ),
                (
                    "excluded_skus",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(max_length=100), blank=True, default=list, size=None
                    ),
                ),
                ("parcel_first", models.BooleanField(default=False)),
                ("limits", models.JSONField(blank=True, default=dict)),
                ("approval_hours", models.PositiveIntegerField(default=12)),
                ("solo_mode", models.BooleanField(default=False)),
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
                "verbose_name": "historical policy",
                "verbose_name_plural": "historical policys",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
                "triggers": [
                    pgtrigger.compiler.Trigger(
                        name="append_only",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="RAISE EXCEPTION 'append_only: these rows are a permanent record' USING ERRCODE = 'check_violation';",
                            hash="c4325b502af9aa783f31fc4c869d456a7af88d79",
                            operation="UPDATE OR DELETE",
                            pgid="pgtrigger_append_only_5e09b",
                            table="approvals_historicalpolicy",
                            when="BEFORE",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="never_truncated",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="RAISE EXCEPTION 'never_truncated: these rows are a permanent record' USING ERRCODE = 'check_violation';",
                            hash="55b5e4642cdad6be54f5345eacca72f6850c7e3e",
                            level="STATEMENT",
                            operation="TRUNCATE",
                            pgid="pgtrigger_never_truncated_c4d8d",
                            table="approvals_historicalpolicy",
                            when="BEFORE",
                        ),
                    ),
                ],
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="Policy",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("return_window_days", models.PositiveIntegerField(blank=True, null=True)),
                ("refuse_late_requests", models.BooleanField(default=False)),
                (
                    "refused_order_states",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(
                            choices=[
                                ("unshipped", "Not shipped"),
                                ("shipped", "Shipped"),
                                ("delivered", "Delivered"),
                                ("cancelled", "Cancelled"),
                            ],
                            max_length=10,
                        ),
                        blank=True,
                        default=list,
                        size=None,
                    ),
                ),
                (
                    "excluded_skus",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(max_length=100), blank=True, default=list, size=None
                    ),
                ),
                ("parcel_first", models.BooleanField(default=False)),
                ("limits", models.JSONField(blank=True, default=dict)),
                ("approval_hours", models.PositiveIntegerField(default=12)),
                ("solo_mode", models.BooleanField(default=False)),
                (
                    "shop",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT, related_name="policy", to="ledger.shop"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="HistoricalProposal",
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
                ("group", models.UUIDField()),
                ("leg", models.PositiveSmallIntegerField(default=0)),
                ("goods_json", models.JSONField()),
                ("deduction_minor", models.PositiveBigIntegerField(default=0)),
                ("amount_minor", models.PositiveBigIntegerField()),
                ("total_minor", models.PositiveBigIntegerField()),
                ("currency", models.CharField(max_length=3)),
                (
                    "reason",
                    models.CharField(
                        choices=[
                            ("damaged", "Damaged"),
                            ("not_received", "Not received"),
                            ("returned", "Returned"),
                            ("cancelled", "Cancelled"),
                            ("duplicate_charge", "Charged twice"),
                            ("goodwill", "Goodwill"),
                            ("other", "Other"),
                        ],
                        max_length=20,
                    ),
                ),
                ("is_computed", models.BooleanField()),
                ("fingerprint", models.CharField(max_length=64)),
                ("terms_digest", models.CharField(max_length=64)),
                (
                    "author_kind",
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
                ("author_id", models.CharField(max_length=64)),
                (
                    "writers",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.BigIntegerField(), default=list, size=None
                    ),
                ),
                ("is_deliberate_repeat", models.BooleanField(default=False)),
                ("requested_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("awaiting_return", "Waiting for the parcel"),
                            ("awaiting_approval", "Waiting for approval"),
                            ("approved", "Approved"),
                            ("rejected", "Rejected"),
                            ("withdrawn", "Withdrawn"),
                            ("superseded", "Replaced"),
                        ],
                        max_length=20,
                    ),
                ),
                ("parcel_received_at", models.DateTimeField(null=True)),
                ("is_escalated", models.BooleanField(default=False)),
                ("explanation", models.TextField(blank=True)),
                ("decided_at", models.DateTimeField(null=True)),
                ("approval_expires_at", models.DateTimeField(null=True)),
                ("history_user_id", models.BigIntegerField(null=True)),
                ("history_change_reason", models.TextField()),
                ("history_id", models.BigAutoField(editable=False, primary_key=True, serialize=False)),
                ("history_date", models.DateTimeField(db_index=True)),
                (
                    "history_type",
                    models.CharField(choices=[("+", "Created"), ("~", "Changed"), ("-", "Deleted")], max_length=1),
                ),
                (
                    "deduction_note",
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
                    "justification",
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
                (
                    "supersedes",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="approvals.proposal",
                    ),
                ),
            ],
            options={
                "verbose_name": "historical proposal",
                "verbose_name_plural": "historical proposals",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
                "triggers": [
                    pgtrigger.compiler.Trigger(
                        name="append_only",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="RAISE EXCEPTION 'append_only: these rows are a permanent record' USING ERRCODE = 'check_violation';",
                            hash="1ef9961eb15a2b1f7a0747376b51190cc90d8419",
                            operation="UPDATE OR DELETE",
                            pgid="pgtrigger_append_only_2ac8c",
                            table="approvals_historicalproposal",
                            when="BEFORE",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="never_truncated",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="RAISE EXCEPTION 'never_truncated: these rows are a permanent record' USING ERRCODE = 'check_violation';",
                            hash="b315068bd9912d64bcc74873e64998391bd3f1be",
                            level="STATEMENT",
                            operation="TRUNCATE",
                            pgid="pgtrigger_never_truncated_edb6e",
                            table="approvals_historicalproposal",
                            when="BEFORE",
                        ),
                    ),
                ],
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="HistoricalMember",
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
                    "roles",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(
                            choices=[
                                ("staff", "Staff"),
                                ("supervisor", "Supervisor"),
                                ("finance", "Finance"),
                                ("admin", "Admin"),
                            ],
                            max_length=10,
                        ),
                        size=None,
                    ),
                ),
                ("runs_installation", models.BooleanField(default=False)),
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
                (
                    "user",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "verbose_name": "historical member",
                "verbose_name_plural": "historical members",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
                "triggers": [
                    pgtrigger.compiler.Trigger(
                        name="append_only",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="RAISE EXCEPTION 'append_only: these rows are a permanent record' USING ERRCODE = 'check_violation';",
                            hash="5e4a0797ba7444518d8b6b571bbf6a96e574113f",
                            operation="UPDATE OR DELETE",
                            pgid="pgtrigger_append_only_a2432",
                            table="approvals_historicalmember",
                            when="BEFORE",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="never_truncated",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="RAISE EXCEPTION 'never_truncated: these rows are a permanent record' USING ERRCODE = 'check_violation';",
                            hash="fcb0eade1851045ec3ee4fd9bd77eab03cccfa24",
                            level="STATEMENT",
                            operation="TRUNCATE",
                            pgid="pgtrigger_never_truncated_92461",
                            table="approvals_historicalmember",
                            when="BEFORE",
                        ),
                    ),
                ],
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="Member",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "roles",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(
                            choices=[
                                ("staff", "Staff"),
                                ("supervisor", "Supervisor"),
                                ("finance", "Finance"),
                                ("admin", "Admin"),
                            ],
                            max_length=10,
                        ),
                        size=None,
                    ),
                ),
                ("runs_installation", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "shop",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="members", to="ledger.shop"
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="memberships",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("shop", "user"), name="one_membership_per_shop")],
            },
        ),
        migrations.CreateModel(
            name="Approval",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("terms_digest", models.CharField(max_length=64)),
                ("expires_at", models.DateTimeField()),
                ("digest", models.CharField(max_length=64)),
                ("signature", models.CharField(max_length=100)),
                ("had_fresh_sign_in", models.BooleanField(default=False)),
                ("solo", models.BooleanField(default=False)),
                ("seen_entry_id", models.BigIntegerField(default=0)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("voided_at", models.DateTimeField(null=True)),
                (
                    "member",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="approvals", to="approvals.member"
                    ),
                ),
                (
                    "proposal",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="approvals", to="approvals.proposal"
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("voided_at", None)),
                        fields=("proposal", "member"),
                        name="one_approval_per_person",
                    )
                ],
                "triggers": [
                    pgtrigger.compiler.Trigger(
                        name="never_deleted",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="RAISE EXCEPTION 'never_deleted: these rows are a permanent record' USING ERRCODE = 'check_violation';",
                            hash="a14550be1b2c192885bd8a9f48ba80ce17dff4a9",
                            operation="DELETE",
                            pgid="pgtrigger_never_deleted_abc56",
                            table="approvals_approval",
                            when="BEFORE",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="never_truncated",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="RAISE EXCEPTION 'never_truncated: these rows are a permanent record' USING ERRCODE = 'check_violation';",
                            hash="2f7f62ccf58e8e9f5b2b3a450694a42a444f60bf",
                            level="STATEMENT",
                            operation="TRUNCATE",
                            pgid="pgtrigger_never_truncated_68bf6",
                            table="approvals_approval",
                            when="BEFORE",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="fixed_columns",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            condition="WHEN (ROW(OLD.proposal_id, OLD.member_id, OLD.terms_digest, OLD.expires_at, OLD.digest, OLD.signature) IS DISTINCT FROM ROW(NEW.proposal_id, NEW.member_id, NEW.terms_digest, NEW.expires_at, NEW.digest, NEW.signature))",
                            func="RAISE EXCEPTION 'fixed_columns: proposal_id, member_id, terms_digest, expires_at, digest, signature never change' USING ERRCODE = 'check_violation';",
                            hash="52016fbd94065ec0164fabc81a78c6dbe264b9f9",
                            operation="UPDATE",
                            pgid="pgtrigger_fixed_columns_8f90e",
                            table="approvals_approval",
                            when="BEFORE",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="change_is_recorded",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            constraint="CONSTRAINT",
                            func="\n        IF (SELECT digest FROM approvals_approval WHERE id = NEW.id) IS DISTINCT FROM\n           (SELECT digest FROM approvals_historicalapproval WHERE id = NEW.id ORDER BY history_id DESC LIMIT 1)\n        THEN RAISE EXCEPTION 'change_is_recorded: approvals_approval.digest changed with no history row' USING ERRCODE = 'check_violation'; END IF;\n         RETURN NULL;",
                            hash="c8b561e7a0252701457380459fc69045d890129f",
                            operation='INSERT OR UPDATE OF "digest"',
                            pgid="pgtrigger_change_is_recorded_39009",
                            table="approvals_approval",
                            timing="DEFERRABLE INITIALLY DEFERRED",
                            when="AFTER",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="stays_void",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            condition="WHEN (OLD.voided_at IS NOT NULL)",
                            func="RAISE EXCEPTION 'stays_void: a voided approval never changes' USING ERRCODE = 'check_violation';",
                            hash="1c2a876ada014c58f8c79ca949efe08ac42d3067",
                            operation="UPDATE",
                            pgid="pgtrigger_stays_void_fe314",
                            table="approvals_approval",
                            when="BEFORE",
                        ),
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="HistoricalApproval",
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
                ("terms_digest", models.CharField(max_length=64)),
                ("expires_at", models.DateTimeField()),
                ("digest", models.CharField(max_length=64)),
                ("signature", models.CharField(max_length=100)),
                ("had_fresh_sign_in", models.BooleanField(default=False)),
                ("solo", models.BooleanField(default=False)),
                ("seen_entry_id", models.BigIntegerField(default=0)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("voided_at", models.DateTimeField(null=True)),
                ("history_user_id", models.BigIntegerField(null=True)),
                ("history_change_reason", models.TextField()),
                ("history_id", models.BigAutoField(editable=False, primary_key=True, serialize=False)),
                ("history_date", models.DateTimeField(db_index=True)),
                (
                    "history_type",
                    models.CharField(choices=[("+", "Created"), ("~", "Changed"), ("-", "Deleted")], max_length=1),
                ),
                (
                    "member",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="approvals.member",
                    ),
                ),
                (
                    "proposal",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="approvals.proposal",
                    ),
                ),
            ],
            options={
                "verbose_name": "historical approval",
                "verbose_name_plural": "historical approvals",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
                "triggers": [
                    pgtrigger.compiler.Trigger(
                        name="append_only",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="RAISE EXCEPTION 'append_only: these rows are a permanent record' USING ERRCODE = 'check_violation';",
                            hash="a04743b072e01152eab83cafff1338fee52cfb29",
                            operation="UPDATE OR DELETE",
                            pgid="pgtrigger_append_only_3b3d0",
                            table="approvals_historicalapproval",
                            when="BEFORE",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="never_truncated",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="RAISE EXCEPTION 'never_truncated: these rows are a permanent record' USING ERRCODE = 'check_violation';",
                            hash="b0c880ce97f1067782765184d24a16049424110f",
                            level="STATEMENT",
                            operation="TRUNCATE",
                            pgid="pgtrigger_never_truncated_f41e0",
                            table="approvals_historicalapproval",
                            when="BEFORE",
                        ),
                    ),
                ],
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="approvedoperation",
            trigger=pgtrigger.compiler.Trigger(
                name="needs_a_live_approval",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="\n                    IF TG_OP = 'UPDATE' AND OLD.attempt_count = NEW.attempt_count\n                       AND (NEW.state <> 'sending' OR OLD.state = 'sending')\n                    THEN RETURN NEW; END IF;\n                    IF NOT EXISTS (\n                        SELECT FROM approvals_proposal p\n                        JOIN approvals_approval a ON a.proposal_id = p.id AND a.terms_digest = p.terms_digest\n                        JOIN ledger_payment paid ON paid.id = p.payment_id\n                        WHERE p.operation_id = NEW.id AND p.status = 'approved'\n                        AND a.voided_at IS NULL AND a.expires_at > now()\n                        AND (p.terms_digest, p.order_id, p.payment_id, paid.account_id, p.amount_minor, p.currency)\n                            = (NEW.terms_digest, NEW.order_id, NEW.payment_id, NEW.account_id, NEW.amount_minor,\n                               NEW.currency)\n                    ) THEN RAISE EXCEPTION 'needs_a_live_approval: nobody has approved these terms' USING ERRCODE = 'check_violation'; END IF;\n                    RETURN NEW;\n                ",
                    hash="24bbdd79e27f2d118cb796d17db4c041ed189bd6",
                    operation="INSERT OR UPDATE",
                    pgid="pgtrigger_needs_a_live_approval_ab6ff",
                    table="ledger_operation",
                    when="BEFORE",
                ),
            ),
        ),
    ]
