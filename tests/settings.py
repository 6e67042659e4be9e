"""The product's settings, pointed at this test session's own services before they load."""

from tests.support.session_desk import enter_session_environment

enter_session_environment()

from refunds.config.settings import *  # noqa: E402, F403

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
