"""The address of every page. Settings and signing in have tables of their own."""

from django.urls import include, path

from refunds.console.auditing import customer_data
from refunds.console.auditing import pages as auditing
from refunds.console.books import close_pages, row_pages, sync_pages
from refunds.console.exceptions import dispute_page, listing
from refunds.console.exceptions import pages as exceptions
from refunds.console.hand_offs import pages as hand_offs
from refunds.console.importing import pages as importing
from refunds.console.inbox import answering
from refunds.console.inbox import pages as inbox
from refunds.console.lists import pages as lists
from refunds.console.orders import pages as orders
from refunds.console.orders import ruling_page
from refunds.console.proposing import pages as proposing
from refunds.console.queue import bulk, decisions
from refunds.console.queue import pages as queue
from refunds.console.refund import pages as refund
from refunds.console.reports import pages as reports
from refunds.console.shell import pages as shell
from refunds.console.statements import duplicate_pages, link_page, statement_pages, upload_pages
from refunds.console.switch import pages as switch
from refunds.console.teamwork import actions as teamwork
from refunds.console.teamwork import replies

urlpatterns = [
    path("counts/", shell.counts, name="counts"),
    path("shop/", shell.change_shop, name="change_shop"),
    path("", queue.queue, name="queue"),
    path("queue/rows/", queue.queue_rows, name="queue_rows"),
    path("queue/approve/", bulk.bulk_approve, name="bulk_approve"),
    path("proposals/<uuid:proposal_id>/", queue.review, name="review"),
    path("proposals/<uuid:proposal_id>/pulse/", queue.pulse, name="review_pulse"),
    path("proposals/<uuid:proposal_id>/approve/", decisions.approve, name="approve"),
    path("proposals/<uuid:proposal_id>/reject/", decisions.reject, name="reject"),
    path("proposals/<uuid:proposal_id>/ask/", decisions.ask_a_supervisor, name="ask_a_supervisor"),
    path("proposals/<uuid:proposal_id>/withdraw/", decisions.withdraw, name="withdraw"),
    path("proposals/<uuid:proposal_id>/parcel/", decisions.parcel_received, name="parcel_received"),
    path("proposals/<uuid:proposal_id>/edit/", proposing.edit, name="edit"),
    path("proposals/<uuid:proposal_id>/assign/", teamwork.assign, name="proposal_assign"),
    path("proposals/<uuid:proposal_id>/snooze/", teamwork.snooze, name="proposal_snooze"),
    path("proposals/<uuid:proposal_id>/note/", teamwork.add_note, name="proposal_note"),
    path("orders/<int:order_id>/refund/", proposing.new_refund, name="new_refund"),
    path("refunds/<uuid:proposal_id>/", refund.refund, name="refund"),
    path("refunds/<uuid:proposal_id>/check/", refund.check_status, name="check_refund"),
    path("refunds/<uuid:proposal_id>/receipt/", refund.resend_receipt, name="resend_receipt"),
    path("refunds/<uuid:proposal_id>/report/<slug:problem>/", refund.report, name="report_refund"),
    path("exceptions/", listing.exceptions, name="exceptions"),
    path("exceptions/<uuid:exception_id>/", exceptions.exception, name="exception"),
    path("payments/<int:payment_id>/dispute-won/", dispute_page.dispute_won, name="dispute_won"),
    path("hand-offs/", hand_offs.hand_offs, name="hand_offs"),
    path("hand-offs/<uuid:operation_id>/", hand_offs.hand_off, name="hand_off"),
    path("hand-offs/<uuid:operation_id>/warnings/", hand_offs.warnings, name="hand_off_warnings"),
    path("switch/", switch.switch, name="switch"),
    path("switch/on/", switch.switch_on, name="switch_on"),
    path("orders/<int:order_id>/", orders.order, name="order"),
    path("orders/<int:order_id>/ruling/", ruling_page.ruling, name="ruling"),
    path("customers/<int:customer_id>/", orders.customer, name="customer"),
    path("inbox/", inbox.inbox, name="inbox"),
    path("cases/<uuid:case_id>/", inbox.case, name="case"),
    path("cases/<uuid:case_id>/dealt-with/", inbox.mark_dealt_with, name="case_dealt_with"),
    path("cases/<uuid:case_id>/reply/", answering.reply, name="case_reply"),
    path("cases/<uuid:case_id>/attach/", answering.attach, name="case_attach"),
    path("cases/<uuid:case_id>/language/", answering.set_language, name="case_language"),
    path("cases/<uuid:case_id>/photos/<int:photo_id>/", inbox.photo, name="case_photo"),
    path("cases/<uuid:case_id>/assign/", teamwork.assign, name="case_assign"),
    path("cases/<uuid:case_id>/snooze/", teamwork.snooze, name="case_snooze"),
    path("cases/<uuid:case_id>/note/", teamwork.add_note, name="case_note"),
    path("cases/<uuid:case_id>/saved-reply/", answering.insert_saved_reply, name="case_insert_reply"),
    path("team/<uuid:subject_id>/", teamwork.subject, name="subject"),
    path("inbox/replies/", replies.replies, name="saved_replies"),
    path("inbox/replies/<int:saved_reply_id>/", replies.replies, name="saved_reply"),
    path("inbox/replies/<int:saved_reply_id>/remove/", replies.remove, name="remove_saved_reply"),
    path("search/", lists.search, name="search"),
    path("refunds/", lists.refunds, name="refunds"),
    path("orders/", lists.orders, name="orders"),
    path("reports/", reports.overview, name="reports"),
    path("reports/agents/", reports.agents, name="agents_report"),
    path("reports/pilot/", reports.pilot_report, name="pilot_report"),
    path("books/close/", close_pages.close, name="close"),
    path("books/close/rows/", row_pages.rows, name="close_rows"),
    path("books/close/export/", close_pages.export, name="close_export"),
    path("books/close/sign-off/", close_pages.sign_off, name="sign_off"),
    path("books/owed/", row_pages.owed, name="owed"),
    path("books/sync/", sync_pages.syncs, name="syncs"),
    path("books/sync/fetch/", sync_pages.fetch, name="fetch_payment"),
    path("books/sync/<int:account_id>/", sync_pages.start, name="start_sync"),
    path("books/sync/<int:account_id>/progress/", sync_pages.progress, name="sync_progress"),
    path("books/sync/<int:account_id>/stop/", sync_pages.stop, name="stop_sync"),
    path("books/import/", importing.upload, name="import_orders"),
    path("books/import/template.csv", importing.template, name="order_template"),
    path("books/import/<uuid:import_id>/", importing.order_import, name="order_import"),
    path("books/statements/", statement_pages.statements, name="statements"),
    path("books/statements/template/", statement_pages.template, name="statement_template"),
    path("books/statements/new/", upload_pages.new, name="statement_upload"),
    path("books/statements/new/<uuid:upload_id>/", upload_pages.upload, name="statement_preview"),
    path("books/statements/<int:statement_id>/", statement_pages.statement, name="statement"),
    path("books/statements/<int:statement_id>/reverse/", statement_pages.reverse_import, name="reverse_statement"),
    path("books/duplicates/", duplicate_pages.duplicates, name="duplicates"),
    path("books/duplicates/logs/", duplicate_pages.add_log, name="add_call_log"),
    path("books/duplicates/logs/<int:log_id>/remove/", duplicate_pages.remove_log, name="remove_call_log"),
    path("payments/<int:payment_id>/link/", link_page.link, name="link_payment"),
    path("payments/<int:payment_id>/merge/<int:other_id>/", link_page.merge, name="merge_orders"),
    path("audit/", auditing.audit, name="audit"),
    path("audit/verify/", auditing.verify, name="audit_verify"),
    path("audit/head/", auditing.head, name="audit_head"),
    path("audit/evidence/", auditing.period_evidence, name="period_evidence"),
    path("audit/evidence/<uuid:proposal_id>/", auditing.refund_evidence, name="refund_evidence"),
    path("customers/<int:customer_id>/export/", customer_data.export, name="export_customer"),
    path("customers/<int:customer_id>/erase/", customer_data.erase, name="erase_customer"),
    path("recalls/", include("refunds.console.recalls.urls")),
    path("", include("refunds.console.settings.urls")),
]
