import pytest
from hypothesis import given
from hypothesis import strategies as st

from ledger.core import shares
from ledger.core.card_numbers import without_card_numbers
from ledger.core.money import EXPONENTS, MAX_MINOR, format_money, parse_amount, parse_typed_amount, plain_amount
from ledger.errors import Invalid
from ledger.processors.stripe.adapter import Stripe
from tests.support.money_scenes import refused

currencies = st.sampled_from(sorted(EXPONENTS))
amounts = st.integers(0, MAX_MINOR)


@given(amounts, currencies)
def test_an_amount_survives_its_own_text(amount, currency):
    text = plain_amount(amount, currency)
    assert parse_amount(text, currency) == parse_typed_amount(text, currency) == amount


@given(amounts, currencies, st.sampled_from(["en", "de", "fr", "en_IN", "ja", "no-such"]))
def test_display_keeps_every_digit(amount, currency, locale):
    assert int("".join(filter(str.isdigit, format_money(amount, currency, locale)))) == amount


@given(st.text("0123456789.,_ '-e٣", max_size=12), currencies)
def test_a_typed_amount_is_its_own_digits_or_refused(text, currency):
    try:
        amount = parse_typed_amount(text, currency)
    except Invalid:
        return
    assert str(amount).strip("0") == "".join(filter(str.isdigit, text)).strip("0")


@pytest.mark.parametrize("text", ["", "1e3", "-5", "+5", "1,50", "12.", ".5", "012", " 5", "5\n", "NaN", "١٢", "1.005"])
def test_a_programs_amount_must_be_plain(text):
    with refused("invalid_amount"):
        parse_amount(text, "USD")


@pytest.mark.parametrize(
    ("text", "currency", "minor"),
    [
        ("6,95", "EUR", 695),
        ("79,00", "EUR", 7900),
        ("2.614,50", "EUR", 261450),
        ("2,614.50", "USD", 261450),
        ("1 234,5", "EUR", 123450),
        ("1,00,000.00", "INR", 10000000),
        ("1,234,567", "JPY", 1234567),
        ("5.250", "KWD", 5250),
        (" .5 ", "USD", 50),
    ],
)
def test_people_type_amounts_in_many_ways(text, currency, minor):
    assert parse_typed_amount(text, currency) == minor


@pytest.mark.parametrize(("text", "currency"), [("2.614", "EUR"), ("2,614", "USD"), ("5,250", "KWD"), ("4,500", "JPY")])
def test_three_digits_after_one_mark_are_ambiguous(text, currency):
    with refused("ambiguous_amount"):
        parse_typed_amount(text, currency)


@pytest.mark.parametrize("text", ["1,2,3", "1.23.45", "12 34", "1,234.567,8", ",", "1" + " " * 50 + "x"])
def test_odd_grouping_is_refused(text):
    with refused("invalid_amount"):
        parse_typed_amount(text, "EUR")


@pytest.mark.parametrize(("minor", "currency", "wire"), [(2790, "ISK", 279000), (500, "MGA", 5), (5250, "KWD", 5250)])
def test_stripe_has_its_own_decimals(minor, currency, wire):
    assert (Stripe.wire_amount(minor, currency), Stripe.units.from_wire(wire, currency)) == (wire, minor)


@pytest.mark.parametrize(("minor", "currency"), [(5255, "KWD"), (550, "MGA"), (1000, "UGX")])
def test_stripe_never_gets_a_rounded_amount(minor, currency):
    with refused("unsupported_amount"):
        Stripe.wire_amount(minor, currency)


@given(amounts, st.lists(st.integers(1, 9), min_size=1, max_size=8), st.integers(0, 5))
def test_partial_refunds_add_up_to_the_whole(total, sizes, opening):
    quantity, taken = sum(sizes) + opening, []
    for size in sizes:
        picked = shares.pick_units(shares.free_units(quantity=quantity, taken=taken, opening=opening), size)
        assert sum(map(len, picked)) == size
        taken += picked
    assert sorted(unit for run in taken for unit in run) == list(range(opening, quantity))
    assert sum(shares.share(total, of=quantity, units=run) for run in [range(opening), *taken]) == total


@given(st.lists(st.integers(0, 10**9), min_size=1).filter(sum), st.data())
def test_a_discount_is_spread_exactly(weights, data):
    discount = data.draw(st.integers(0, sum(weights)))
    parts = shares.spread(discount, weights)
    assert sum(parts) == discount
    assert all(
        abs(part * sum(weights) - discount * weight) < sum(weights) for part, weight in zip(parts, weights, strict=True)
    )


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("card 4242 4242 4242 4242 12 29 thanks", "card [card number removed] 12 29 thanks"),
        ("order 1042 4242-4242-4242-4242.", "order 1042 [card number removed]."),
        ("amex 378282246310005", "amex [card number removed]"),
        ("orders 1042 1043 1044 1045, tracking 357962501027", "orders 1042 1043 1044 1045, tracking 357962501027"),
    ],
)
def test_card_numbers_are_removed_and_other_numbers_stay(text, kept):
    assert without_card_numbers(text) == kept


def test_an_amount_may_come_with_its_own_currencys_sign_and_no_other():
    for text, currency in [("$2", "USD"), ("$ 2.00", "CAD"), ("2,00\u00a0€", "EUR"), ("usd 2", "USD"), ("£2", "GBP")]:
        assert parse_typed_amount(text, currency) == 200
    for text, currency in [("$2", "EUR"), ("2 EUR", "USD"), ("$", "USD"), ("$$2", "USD"), ("DKK.50", "DKK")]:
        with refused("invalid_amount"):
            parse_typed_amount(text, currency)
    with refused("ambiguous_amount"):
        parse_typed_amount("$2,614", "USD")
