from django.urls import path

from refunds.console.auditing import customer_data, pages

urlpatterns = [
    path("audit/", pages.audit, name="audit"),
    path("audit/verify/", pages.verify, name="audit_verify"),
    path("audit/head/", pages.head, name="audit_head"),
    path("audit/evidence/", pages.period_evidence, name="period_evidence"),
    path("audit/evidence/<uuid:proposal_id>/", pages.refund_evidence, name="refund_evidence"),
    path("customers/<int:customer_id>/export/", customer_data.export, name="export_customer"),
    path("customers/<int:customer_id>/erase/", customer_data.erase, name="erase_customer"),
]
