from django.urls import path, re_path

from refunds.api import oauth
from refunds.api.rest import api
from refunds.api.rest.failures import answering_with_problems, no_such_address
from refunds.api.webhooks import receive_from_a_channel, receive_webhook

urlpatterns = [
    # Ninja keeps the bare prefix for a page of its own, which would answer in HTML.
    path("api/v1/", answering_with_problems(no_such_address)),
    path("api/v1/", api.urls()),
    path("webhooks/<uuid:webhook_id>", answering_with_problems(receive_webhook)),
    path("webhooks/<slug:shop_slug>/<slug:kind>", answering_with_problems(receive_from_a_channel)),
    path(oauth.METADATA_PATH, answering_with_problems(oauth.metadata)),
    path(f"{oauth.METADATA_PATH}/mcp", answering_with_problems(oauth.metadata)),
    re_path("^api/", answering_with_problems(no_such_address)),
    re_path("^webhooks/", answering_with_problems(no_such_address)),
]
