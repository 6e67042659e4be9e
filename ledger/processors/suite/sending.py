"""One request for each attempt, the same bytes each time, and no verdict that the reply does not prove."""

import json
import socket
from contextlib import suppress
from typing import Any

import pytest

from ledger.core.money import EXPONENTS
from ledger.errors import Invalid
from ledger.processors.contract import ReadFailed, RefundReport, Status, Verdict
from ledger.processors.suite.relay import ENDLESS, RATE_LIMITED, SPOILED
from ledger.processors.suite.rig import AMOUNT_MINOR, CAPTURED_MINOR, Scene, WithAScene


class SendingTests(WithAScene):
    def test_it_has_every_part_that_its_guarantees_need(self, scene: Scene) -> None:
        assert scene.adapter.missing_parts() == []
        assert scene.guarantees.can_send
        assert scene.guarantees.quiet_period.total_seconds() > 0
        assert scene.adapter.setup.webhook_secret.accepts(scene.secret)

    def test_a_key_is_checked_without_moving_money(self, scene: Scene) -> None:
        scene.adapter.check_key()
        with pytest.raises(ReadFailed):
            scene.adapter_with(key=scene.rig.wrong_key).check_key()
        for malformed in ("", "two words", "line\nbreak"):
            with pytest.raises(Invalid):
                scene.adapter_with(key=malformed).mode()
        assert scene.paid() == []

    def test_every_amount_is_sent_exactly_or_refused(self, scene: Scene) -> None:
        assert scene.adapter.units.from_wire(scene.wire(AMOUNT_MINOR), scene.rig.currency) == AMOUNT_MINOR
        for currency in EXPONENTS:
            for amount_minor in (1, 99, 2790, 5255, 10**9):
                with suppress(Invalid):
                    wire = scene.adapter.wire_amount(amount_minor, currency)
                    assert scene.adapter.units.from_wire(wire, currency) == amount_minor

    def test_one_request_pays_what_the_terms_say(self, scene: Scene) -> None:
        outcome = scene.send(terms := scene.terms())
        assert (scene.paid(), len(scene.relay.seen)) == ([scene.wire(AMOUNT_MINOR)], 1)
        assert outcome.verdict == Verdict.ACCEPTED
        assert outcome.refund is not None
        assert scene.payment in outcome.refund.payment_references
        said = (outcome.refund.amount_minor, outcome.refund.currency, outcome.refund.mode, outcome.refund.operation_id)
        assert said == (AMOUNT_MINOR, terms.currency, "test", terms.operation_id)

    def test_a_resend_has_the_same_bytes_and_pays_nothing_more(self, scene: Scene) -> None:
        if not (scene.guarantees.resend_window or scene.guarantees.proven_resend_window):
            pytest.skip("It is never sent twice.")
        terms = scene.terms()
        request, key = scene.adapter.build_request(terms), str(terms.operation_id)
        first = scene.adapter.send(request, key=key)
        second = scene.adapter_with().send(_as_the_database_returns_it(request), key=key)
        one, two = scene.relay.seen
        assert (one.path, one.headers, one.body) == (two.path, two.headers, two.body)
        assert scene.paid() == [scene.wire(AMOUNT_MINOR)]
        assert first.refund is not None
        assert second.already_made or (second.refund and second.refund.reference == first.refund.reference)

    @pytest.mark.parametrize("fault", [*SPOILED, ENDLESS])
    def test_a_paid_refund_with_a_spoiled_reply_is_unknown_and_found_again(self, scene: Scene, fault: str) -> None:
        scene.relay.instead = SPOILED.get(fault, ENDLESS)
        outcome = scene.send(terms := scene.terms(), scene.adapter_with(timeout_seconds=1 if fault == ENDLESS else 30))
        assert (outcome.verdict, outcome.refund) == (Verdict.UNKNOWN, None)
        assert scene.relay.has_seen_one.wait(30)
        assert (scene.paid(), len(scene.relay.seen)) == ([scene.wire(AMOUNT_MINOR)], 1)
        scene.relay.instead = None
        assert [each.operation_id for each in scene.reports(RefundReport)] == [terms.operation_id]

    def test_a_refused_connection_proves_that_nothing_was_sent(self, scene: Scene) -> None:
        with socket.socket() as not_listening:
            not_listening.bind(("127.0.0.1", 0))
            adapter = scene.adapter_with(base_url=f"http://127.0.0.1:{not_listening.getsockname()[1]}")
            assert scene.send(scene.terms(), adapter).verdict == Verdict.NOT_EXECUTED

    def test_being_turned_away_is_not_a_rejection_of_the_refund(self, scene: Scene) -> None:
        unauthorised = scene.send(scene.terms(), scene.adapter_with(key=scene.rig.wrong_key))
        # A wrong key that gets no token makes no request.
        assert (scene.paid(), len(scene.relay.seen) <= 1) == ([], True)
        scene.relay.seen.clear()
        scene.relay.instead = RATE_LIMITED
        limited = scene.send(scene.terms())
        assert {unauthorised.verdict, limited.verdict} <= {Verdict.NOT_EXECUTED, Verdict.UNKNOWN}
        assert scene.rig.wrong_key not in repr(unauthorised)
        assert len(scene.relay.seen) == 1

    def test_a_refund_that_is_refused_never_counts_as_paid(self, scene: Scene) -> None:
        outcome = scene.send(scene.terms(CAPTURED_MINOR * 2))
        assert scene.paid() == []
        # Where a refusal cannot be told from other errors, it stays unknown and is not sent again.
        if outcome.verdict != Verdict.REJECTED and not (outcome.verdict == Verdict.UNKNOWN and outcome.bars_resend):
            assert outcome.refund is not None
            assert outcome.refund.status in (Status.PENDING, Status.FAILED)
            assert [each.status for each in scene.reports(RefundReport)] == [Status.FAILED]


def _as_the_database_returns_it(request: Any) -> Any:
    return json.loads(json.dumps(request), object_pairs_hook=lambda pairs: dict(reversed(pairs)))
