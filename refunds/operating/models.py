"""What the installation knows of itself. It is working state, with no history."""

from django.db import models


class Heartbeat(models.Model):
    """The last sign of life from one machine's workers, or from its schedulers."""

    class Role(models.TextChoices):
        WORKER = "worker"
        SCHEDULER = "scheduler"

    role = models.CharField(max_length=10, choices=Role.choices)
    host = models.CharField(max_length=255)
    # By the database's clock, which every machine shares.
    seen_at = models.DateTimeField()
    # The same moment by the machine's own.
    host_clock = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["role", "host"], name="one_heartbeat_per_role_and_host")]


class Home(models.Model):
    """One row, with two of PostgreSQL's own numbers. A database loaded from a dump has others."""

    table_oid = models.BigIntegerField()
    # The transaction that wrote the row. Two new servers that load a dump give the table the same number.
    written_in = models.BigIntegerField(null=True)
