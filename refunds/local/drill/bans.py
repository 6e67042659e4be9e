"""Judges when things were sent: none while the switch was off or a dispute open, and none above a cap."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from refunds.local.drill.evidence import Record, Span, Standing
from refunds.local.drill.judge import Harm, Offence, operation_id_of
from refunds.local.drill.scenarios import PACE, REFUND_CAP_MINOR
from refunds.sandbox.client import Refund, Request

# Requests that arrive closer together than this are copies of one send.
_COPY_SECONDS = PACE.shortest_wait_seconds / 2


@dataclass(frozen=True)
class _Send:
    """The sandbox cannot see a guard, but its log shows between which two moments one admitted a request."""

    record: Record
    operation_id: str
    earliest: float
    latest: float

    def was_within(self, span: Span) -> bool:
        return self.earliest in span and self.latest in span


def broken_bans(
    records: Sequence[Record], books: Iterable[Refund], requests: Iterable[Request], standings: Mapping[str, Standing]
) -> list[Offence]:
    """`requests` are oldest first."""
    sends = list(_sends(records, requests))
    # The desk's own attempts can only add to the charge. They alone show a claim, which makes no request.
    admitted = [
        _Send(record, operation_id, at, at)
        for record in records
        for operation_id in {each for ask in record.asks for each in ask.proposed}
        for at in standings.get(operation_id, Standing()).admitted_at
    ]
    spells = sorted(record.switched_off for record in records if record.switched_off)
    found: dict[Offence, None] = {}
    for send in (*sends, *admitted):
        deal, disputed = send.record.transaction, send.record.disputed
        begun = bisect_right(spells, Span(send.earliest))
        if begun and send.was_within(spells[begun - 1]):
            found[Offence(Harm.SENT_WHILE_OFF, deal.payment, f"{send.operation_id} was admitted")] = None
        if disputed and send.was_within(disputed):
            found[Offence(Harm.SENT_WHILE_DISPUTED, deal.payment, f"{send.operation_id} was admitted")] = None
    return [*found, *_above_the_caps(records, books, sends)]


def _sends(records: Iterable[Record], requests: Iterable[Request]) -> Iterator[_Send]:
    """Each was admitted after its approval, after the request before it, and no more than a lease before it arrived."""
    asks = {key: (record, ask) for record in records for ask in record.asks for key in ask.proposed}
    last_arrival: dict[str, float] = {}
    for request in requests:
        key, at = request.key or "", request.received_at
        if key in asks and at - last_arrival.get(key, 0) > _COPY_SECONDS:
            record, ask = asks[key]
            yield _Send(record, key, max(ask.first_clicked_at, last_arrival.get(key, 0), at - PACE.lease_seconds), at)
            last_arrival[key] = at


def _above_the_caps(records: Iterable[Record], books: Iterable[Refund], sends: Sequence[_Send]) -> Iterator[Offence]:
    first_sends = {send.operation_id: send for send in reversed(sends)}
    paid: defaultdict[str, list[tuple[_Send, int]]] = defaultdict(list)
    for refund in books:
        if send := first_sends.get(operation_id_of(refund) or ""):
            deal = send.record.transaction
            amount_minor = refund.amount // deal.on_wire(1)
            if amount_minor > REFUND_CAP_MINOR:
                yield Offence(Harm.ABOVE_CAP, deal.payment, f"{refund.id} was sent, and is above the cap on one refund")
            if refund.is_paid:
                paid[""].append((send, 1))
                paid[deal.currency].append((send, amount_minor))
    for cap, record in {record.cap: record for record in records if record.cap}.items():
        used = sum(part for send, part in paid[cap.currency] if send.latest in cap.span)
        if used > cap.most:
            detail = f"the day’s sends came to {used} {cap.currency or 'refunds'}, with a cap of {cap.most}"
            yield Offence(Harm.ABOVE_CAP, record.transaction.payment, detail)
