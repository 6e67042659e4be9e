"""Every column that can hold text, and whether a customer's details or words can be in it.

A history table follows its model. Columns with `choices`, and those of `Signed`, need no entry.
"""

# Each is emptied by `erasing`, or belongs to a row that it deletes.
ERASED = {
    "ledger.Customer": "external_id email name",
    "ledger.Note": "text",
    "ledger.Payment": "label",
    "cases.Case": "external_id ticket_url",
    "cases.Message": "external_id text attachments",
    "cases.Run": "name",
    "notices.Receipt": "text",
    "notices.Delivery": "body",
}

# Codes, digests, references, settings and the desk's own sentences.
NOT_PERSONAL = {
    "auth.Permission": "name codename",
    "auth.Group": "name",
    "contenttypes.ContentType": "app_label model",
    "socialaccount.SocialApp": "provider provider_id name client_id secret key settings",
    "ledger.Shop": "slug name currency time_zone locale support_email",
    "ledger.Account": "name processor base_url options encrypted_key encrypted_webhook_secrets",
    "ledger.Caps": "per_refund_minor per_day_minor",
    "ledger.Switch": "changed_by_kind changed_by_id",
    "ledger.RateBucket": "key",
    "ledger.ErasureKey": "encrypted_key",
    "ledger.ErasedName": "digest",
    "ledger.Order": "number currency",
    "ledger.Line": "ref name sku",
    "ledger.Return": "ref quantities",
    "ledger.Payment": "reference",
    "ledger.Claim": "return_ref",
    "ledger.RefundException": "subject currency facts trace_reference",
    "ledger.Event": "name subject_id",
    "ledger.Operation": "currency terms terms_digest request request_signature reference bank_reference failure_code",
    "ledger.Reply": "code request_id reference",
    "ledger.Entry": "reference",
    "ledger.Confirmation": "reference currency",
    "ledger.OutsideRefund": "reference currency",
    "ledger.Dispute": "reference",
    "ledger.Webhook": "event_id event_type refund_reference payment_references report",
    "approvals.Policy": "excluded_skus limits",
    "approvals.Credential": "fingerprint signature",
    "approvals.Proposal": "goods_json currency fingerprint terms_digest author_id explanation",
    "approvals.Approval": "terms_digest digest signature assertion",
    "api.Caller": "name oauth_subject",
    "api.Key": "secret_hash hint",
    "audit.Block": "previous root key signature",
    "audit.Leaf": "source digest",
    "audit.Mark": "source writers",
    "audit.Suspect": "source",
    "audit.Verification": "report",
    "audit.Export": "subject",
    "cases.Run": "agent_id model",
    "cases.ToolCall": "tool fingerprint",
    "cases.ToolResult": "code money_moved fingerprint",
    "notices.Receipt": "subject",
    "notices.Endpoint": "name host encrypted_url encrypted_secret encrypted_old_secret",
    "notices.Delivery": "name subject_id",
    "notices.AlertSettings": "encrypted_slack_url",
    "notices.Alert": "subject_id",
    "operating.Heartbeat": "host",
    "statements.Statement": "file_name sha256 layout notes actor_id",
    "statements.Row": "key type reference bank_reference payment_references order_reference currency settled_currency",
    "statements.CallLog": "file_name sha256 actor_id",
    "statements.LoggedCall": "run order_reference payment_reference refund_reference return_reference currency",
}

# About the shop's own people, and never a customer.
OF_MEMBERS = {
    "sessions.Session": "session_key session_data",
    "account.EmailAddress": "email",
    "account.EmailConfirmation": "key",
    "mfa.Authenticator": "data",
    "socialaccount.SocialAccount": "provider uid extra_data",
    "socialaccount.SocialToken": "token token_secret",
    "approvals.User": "password email name locale",
    "invitations.Invitation": "email token_digest",
    "notices.AlertSettings": "other_emails",
}
