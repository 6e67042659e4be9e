"""The programs' defaults fit the machine and the database, and the web server's sockets send at once."""

import socket

import pytest
from django.core.management import call_command
from django.db import connection

from refunds.api.gate import LANES
from refunds.local.ports import LOOPBACK
from refunds.operating import capacity, doctor, forking, serving

# Of PostgreSQL's default 100, three are kept for superusers.
BY_DEFAULT = 97


@pytest.fixture
def cgroup(monkeypatch, tmp_path):
    """On a machine of four cores."""
    monkeypatch.setattr(forking, "fitting_the_cores", lambda: 4)
    monkeypatch.setattr(capacity, "_CGROUP", tmp_path)
    (tmp_path / "cpu").mkdir()
    return tmp_path


@pytest.mark.parametrize(
    ("files", "processes"),
    [
        ({}, 4),
        ({"cpu.max": "max 100000\n"}, 4),
        ({"cpu.max": "50000 100000\n"}, 1),
        ({"cpu.max": "150000 100000\n"}, 2),
        ({"cpu.max": "1600000 100000\n"}, 4),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 4),
        ({"cpu/cpu.cfs_quota_us": "200000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 2),
    ],
)
def test_a_containers_quota_limits_the_processes(cgroup, files, processes):
    for name, text in files.items():
        (cgroup / name).write_text(text)

    assert capacity.processes_for_the_cpu() == processes


@pytest.mark.parametrize(
    ("allowed", "processes", "level", "said"),
    [
        (47, 1, "warn", "by 100 or more"),
        (BY_DEFAULT, 1, "ok", "With 50 more, a web server would run 4"),
        (107, 2, "ok", "It may open 107"),
        (197, 4, "ok", "It may open 147"),
    ],
)
def test_a_web_server_leaves_a_worker_its_connections(database, cgroup, monkeypatch, allowed, processes, level, said):
    started = []
    monkeypatch.setattr(capacity, "connections_allowed", lambda: allowed)
    monkeypatch.setattr(serving, "web", lambda **given: started.append(given["processes"]))

    call_command("serve", "web")
    call_command("serve", "web", "--processes", "3")

    assert started == [processes, 3]
    (finding,) = doctor._capacity()
    assert (finding.level, said in str(finding)) == (level, True)


def test_a_databases_own_limit_counts(database):
    limit = f"ALTER DATABASE {connection.ops.quote_name(connection.settings_dict['NAME'])} CONNECTION LIMIT"
    assert capacity.connections_allowed() > 90
    connection.cursor().execute(f"{limit} 90")
    try:
        assert capacity.connections_allowed() == 90
    finally:
        connection.cursor().execute(f"{limit} -1")


def test_programs_cannot_take_all_of_a_pool_from_the_console(settings):
    assert sum(LANES.values()) + 5 <= settings.CONNECTIONS_PER_WEB_PROCESS


@pytest.mark.parametrize("shares_port", [False, True])
def test_a_web_servers_connections_do_not_hold_back_a_body(shares_port):
    with (
        serving.listen(LOOPBACK, 0, family=socket.AF_INET, shares_port=shares_port) as listener,
        socket.create_connection(listener.getsockname()),
        listener.accept()[0] as accepted,
    ):
        assert accepted.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)
