"""The command as people run it. The full drill is a step of CI by itself."""

import json
import os
import socket
import subprocess
import sys

import pytest

from refunds.common.environment.data_dir import checkout_root


def drill(*arguments, env=None):
    command = [sys.executable, "-m", "refunds.cli", "drill", *arguments]
    return subprocess.run(command, cwd=checkout_root(), env=env, capture_output=True, text=True, timeout=600)


@pytest.mark.parametrize(
    ("arguments", "explanation"),
    [
        (["--processor", "square"], "the sandbox cannot stand in for 'square'; it speaks stripe, razorpay, adyen"),
        (["--undocumented", "harsh"], "The drill meets no switches for stripe"),
        (["--transactions", "0"], "'0' is not a whole number from 1 to 100,000"),
        (["--seed", "x"], "'x' is not a whole number"),
    ],
)
def test_a_bad_option_is_refused_before_anything_starts(arguments, explanation):
    result = drill(*arguments)
    assert (result.returncode, result.stdout) == (2, "")
    assert explanation in result.stderr


@pytest.mark.lengthy
def test_it_touches_nothing_that_the_environment_or_the_data_folder_names(tmp_path):
    data, temporary = tmp_path / "data", tmp_path / "tmp"
    data.mkdir()
    temporary.mkdir()
    with socket.create_server(("127.0.0.1", 0)) as real_service:
        real_service.setblocking(False)
        port = real_service.getsockname()[1]
        address = f"127.0.0.1:{port}"
        real = {
            "DATABASE_URL": f"postgres://shop:secret@{address}/shop",
            "REDIS_URL": f"redis://{address}/0",
            "CELERY_BROKER_URL": f"redis://{address}/0",
            "EMAIL_URL": f"smtp://{address}",
            "REFUND_DESK_URL": f"http://{address}",
            "REFUND_DESK_SANDBOX_URL": f"http://{address}",
            "SANDBOX_API_KEY": "sk_live_example",
            "PGPORT": str(port),
            "PGSSLMODE": "require",
        }
        if not os.environ.get("http_proxy"):  # A first run may need the real one to download PostgreSQL.
            real["http_proxy"] = f"http://{address}"
        saved = "".join(f"{name}={value}\n" for name, value in real.items())
        (data / "desk.env").write_text(saved)
        env = {**os.environ, **real, "REFUND_DESK_DATA_DIR": str(data), "TMPDIR": str(temporary)}
        del env["DJANGO_SETTINGS_MODULE"]

        result = drill("--transactions", "3", "--seed", "382", "--json", env=env)  # Three quick faults.

        assert result.stdout, result.stderr
        with pytest.raises(BlockingIOError):
            real_service.accept()
    report = json.loads(result.stdout)
    assert (result.returncode, report["verdict"], report["transactions"]) == (1, "wait", 3)
    assert [report[name] for name in ("duplicates", "over_refunds", "unapproved", "lost")] == [0, 0, 0, 0]
    assert report["control"]["caught"]
    assert {path.name: path.read_text() for path in data.iterdir()} == {"desk.env": saved}
    assert list(temporary.iterdir()) == []
