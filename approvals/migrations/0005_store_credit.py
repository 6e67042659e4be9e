import pgtrigger.compiler
import pgtrigger.migrations
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("approvals", "0004_terms_in_the_shop"),
    ]

    operations = [
        pgtrigger.migrations.RemoveTrigger(
            model_name="proposal",
            name="fixed_columns",
        ),
        migrations.AddField(
            model_name="historicalpolicy",
            name="allows_store_credit",
            field=models.BooleanField(null=True),
        ),
        migrations.AddField(
            model_name="historicalproposal",
            name="is_store_credit",
            field=models.BooleanField(null=True),
        ),
        migrations.AddField(
            model_name="policy",
            name="allows_store_credit",
            field=models.BooleanField(null=True),
        ),
        migrations.AddField(
            model_name="proposal",
            name="is_store_credit",
            field=models.BooleanField(null=True),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="proposal",
            trigger=pgtrigger.compiler.Trigger(
                name="fixed_columns",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    condition="WHEN (ROW(OLD.shop_id, OLD.order_id, OLD.payment_id, OLD.operation_id, OLD.goods_json, OLD.deduction_minor, OLD.amount_minor, OLD.total_minor, OLD.currency, OLD.reason, OLD.fingerprint, OLD.terms_digest, OLD.writers, OLD.terms_version, OLD.shop_terms_json, OLD.is_store_credit) IS DISTINCT FROM ROW(NEW.shop_id, NEW.order_id, NEW.payment_id, NEW.operation_id, NEW.goods_json, NEW.deduction_minor, NEW.amount_minor, NEW.total_minor, NEW.currency, NEW.reason, NEW.fingerprint, NEW.terms_digest, NEW.writers, NEW.terms_version, NEW.shop_terms_json, NEW.is_store_credit))",
                    func="RAISE EXCEPTION 'fixed_columns: shop_id, order_id, payment_id, operation_id, goods_json, deduction_minor, amount_minor, total_minor, currency, reason, fingerprint, terms_digest, writers, terms_version, shop_terms_json, is_store_credit never change' USING ERRCODE = 'check_violation';",
                    hash="1161597e9c4c5fd2e4ab8942256579960c7bea20",
                    operation="UPDATE",
                    pgid="pgtrigger_fixed_columns_b4f28",
                    table="approvals_proposal",
                    when="BEFORE",
                ),
            ),
        ),
    ]
