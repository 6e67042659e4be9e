import os

from django.core.asgi import get_asgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "refunds.config.settings")
os.environ.setdefault("REFUND_DESK_POOL_CONNECTIONS", "true")

application = get_asgi_application()
