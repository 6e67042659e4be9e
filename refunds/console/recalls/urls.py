from django.urls import path

from refunds.console.recalls import actions, drafting_pages, order_pages, recall_page

urlpatterns = [
    path("", drafting_pages.recalls, name="recalls"),
    path("new/", drafting_pages.new, name="new_recall"),
    path("new/<uuid:list_id>/", drafting_pages.uploaded_list, name="recall_list"),
    path("<uuid:recall_id>/", recall_page.recall, name="recall"),
    path("<uuid:recall_id>/orders/", order_pages.orders, name="recall_orders"),
    path("<uuid:recall_id>/export/", order_pages.export, name="recall_export"),
    path("<uuid:recall_id>/approve/", actions.approve, name="approve_recall"),
    path("<uuid:recall_id>/pause/", actions.pause, name="pause_recall"),
    path("<uuid:recall_id>/resume/", actions.resume, name="resume_recall"),
    path("<uuid:recall_id>/withdraw/", actions.withdraw, name="withdraw_recall"),
    path("<uuid:recall_id>/rest/", actions.draft_the_rest, name="recall_the_rest"),
]
