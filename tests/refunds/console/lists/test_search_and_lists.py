import re
from functools import partial

from django.db import connection
from django.test.utils import CaptureQueriesContext

from approvals.decisions import deciding
from ledger.orders.storing import find_order
from refunds.console.lists import searching
from tests.refunds.console import mishaps
from tests.refunds.console.conversations import open_case
from tests.support.console import text_of
from tests.support.money_scenes import card, gift_card, line, refused
from tests.support.world import World


def customer(number, name):
    return {"id": f"c{number}", "email": f"{name.split()[0].lower()}{number}@example.com", "name": name}


def test_one_exact_hit_goes_straight_there(world, client_for):
    order = world.order(number="#W-1042")
    proposal = world.refunded(order, 2500)
    elsewhere = mishaps.made_elsewhere(world)
    refund, of_order, of_customer = (
        f"/refunds/{proposal.id}/",
        f"/orders/{order.id}/",
        f"/customers/{order.customer_id}/",
    )
    client, stranger = client_for(world.finance), client_for(World(world.sandbox, "other").staff)
    for typed, place in [
        ("#W-1042", of_order),
        (" w-1042\u200b\n", of_order),
        (world.payment(order).reference, of_order),
        (world.payment(elsewhere).outside_refunds.get().reference, f"/orders/{elsewhere.id}/"),
        (proposal.operation_or_none.reference, refund),
        (str(proposal.id), refund),
        (str(proposal.operation_id).upper(), refund),
        (str(proposal.operation_id)[:8], refund),
        ("TARA@example.com", of_customer),
        ("tara singh", of_customer),
        ("c1", of_customer),
    ]:
        assert client.get("/search/", {"q": typed}).get("Location") == place, typed
        assert "Nothing matches" in text_of(stranger.get("/search/", {"q": typed})), typed


def test_part_of_a_name_or_address_lists_the_customers(world, client_for):
    for number, name in enumerate(["Ana O’Neil-Meyer", "Ana Müller", "Ana Müller", "Leo Anand", "Kenji Sato"]):
        world.order(customer=customer(number, name))
    client = client_for(world.staff)
    for typed, expected in [
        ("ana", "0123"),
        ("müll ana", "12"),
        ("Ana Müller", "12"),
        ("meyer", "0"),
        ("kenji4@", "4"),
    ]:
        text = text_of(client.get("/search/", {"q": typed}))
        assert "".join(sorted(re.findall(r"(\d)@example.com", text))) == expected, typed


def test_odd_searches_are_only_text(world, client_for):
    world.order()
    client = client_for(world.staff)
    for typed in ["%%%", "___", "a & | !b:*", "'\\", "\x00x", "<b>bold</b>", "²³½", "-" * 40]:
        response = client.get("/search/", {"q": typed})
        assert "Nothing matches" in text_of(response) and "<b>bold" not in response.content.decode(), typed
    too_long = client.get("/search/", {"q": "x" * 255})
    assert too_long.status_code == 400 and "254 characters at most" in text_of(too_long)


def test_a_common_name_is_cut_short_and_says_so(world, client_for, monkeypatch):
    monkeypatch.setattr(searching, "MAX_HITS", 2)
    for number in range(4):
        world.order(customer=customer(number, "Sam Lee"))
    text = text_of(client_for(world.staff).get("/search/", {"q": "Sam Lee"}))
    assert "More match than are shown" in text and text.count("@example.com") == 2


def test_a_name_is_no_exact_hit_while_a_namesake_may_be_unlisted(world, client_for, monkeypatch):
    monkeypatch.setattr(searching, "MAX_HITS", 2)
    for number, name in enumerate(["Ann Sam Lee", "Bo Sam Lee", "Sam Lee", "Sam Lee"]):
        world.order(customer=customer(number, name))
    assert "More match than are shown" in text_of(client_for(world.staff).get("/search/", {"q": "Sam Lee"}))


def test_a_whole_name_is_found_among_many_that_are_like_it(world, client_for, monkeypatch):
    monkeypatch.setattr(searching, "MAX_HITS", 2)
    monkeypatch.setattr(searching, "_MOST_NAMES_READ", 3)
    client = client_for(world.staff)
    for number, name in enumerate(["Daniel Lee", "Ann Dan Lee"]):
        for other in range(4):
            world.order(customer=customer(10 * number + other, name))
    assert "More match than are shown" in text_of(client.get("/search/", {"q": "dan lee"}))
    wanted = world.order(customer=customer(99, "Dan Lee")).customer_id
    assert client.get("/search/", {"q": "dan lee"}).get("Location") == f"/customers/{wanted}/"


def test_a_search_does_not_read_every_customer(world):
    with connection.cursor() as cursor:
        cursor.execute(
            """INSERT INTO ledger_customer (shop_id, external_id, email, name, locale, created_at)
               SELECT %s, n, md5(n::text) || '@example.com', 'Pat ' || md5(n::text), '', now()
               FROM generate_series(1, 10000) n""",
            [world.shop.id],
        )
        cursor.execute("VACUUM ANALYZE ledger_customer")
        with CaptureQueriesContext(connection) as queries:
            assert searching.find(world.shop, "zebedee").customers == []
        searches = [query["sql"] for query in queries if 'FROM "ledger_customer"' in query["sql"]]
        assert searches
        for statement in searches:
            cursor.execute(f"EXPLAIN {statement}")
            plan = " ".join(row[0] for row in cursor.fetchall())
            assert re.search("customer_by_name|customer_by_email|customer_id_is_unique", plan), plan


def test_each_refund_is_under_one_state(world, client_for):
    edited = world.propose(world.order(), 900)
    world.propose(edited.order, 100, supersedes=edited.id)
    world.approved(world.order(), 200)
    mishaps.hand_off(world, 300)
    mishaps.faulty(world, "reset_before_commit", 400)
    world.refunded(world.order(), 500)
    mishaps.faulty(world, "declined", 600)
    deciding.reject(proposal_id=world.propose(world.order(), 700).id, member=world.staff, reason="No.")
    client = client_for(world.finance)
    listed = {"waiting": "1", "approved": "32", "unconfirmed": "4", "refunded": "5", "failed": "6", "closed": "7"}
    for state, dollars in {**listed, "": "7654321", "nonsense": "7654321"}.items():
        assert "".join(re.findall(r"\$(\d)\.00", text_of(client.get("/refunds/", {"state": state})))) == dollars, state


def test_a_refund_paid_after_all_is_listed_as_refunded_and_not_as_failed(world, client_for):
    mishaps.after_release(world)
    client = client_for(world.finance)
    assert "$25.00 Paid after all" in text_of(client.get("/refunds/", {"state": "refunded"}))
    assert "No refund is in this state" in text_of(client.get("/refunds/", {"state": "failed"}))


def test_the_parts_of_a_split_refund_are_listed_as_parts(world, client_for):
    world.try_proposing(world.order(payments=[card("pi_split", 6000), gift_card(4000)]))
    assert text_of(client_for(world.staff).get("/refunds/")).count("part of $100.00") == 2


def test_an_order_shows_what_happened_here_and_elsewhere(world, client_for):
    order = world.order(lines=[line("a", 10000, 4)])
    world.refunded(order)
    world.sandbox.refund_elsewhere(world.payment(order).reference, 3000)
    world.sandbox.open_dispute(world.payment(order).reference, 1000)
    mishaps.look(world, order)
    client = client_for(world.staff)
    text = text_of(client.get(f"/orders/{order.id}/"))
    assert "Paid $100.00 Refunded $55.00 Net paid $35.00 After $10.00 disputed Left to refund $35.00" in text
    for words in ("1 has a refund", "$25.00 Sent by the desk", "$30.00 Made at the processor", "$10.00 Dispute Open"):
        assert words in text


def test_a_customers_totals_keep_currencies_apart(world, client_for):
    order = world.refunded(world.order(), 2500).order
    world.order(2000)
    world.order(4500, "JPY")
    text = text_of(client_for(world.staff).get(f"/customers/{order.customer_id}/"))
    assert "$25.00 of $120.00 paid for 2 orders" in text and "¥0 of ¥4,500 paid for 1 order" in text
    assert text.count("New refund") == 3


def test_more_rows_take_no_more_queries(world, client_for):
    order, client = world.refunded(world.order(), 100).order, client_for(world.staff)
    paths = ["/refunds/", "/orders/", f"/orders/{order.id}/", f"/customers/{order.customer_id}/", "/search/?q=tar"]

    def counts():
        for path in paths:
            with CaptureQueriesContext(connection) as queries:
                assert client.get(path).status_code == 200
            yield len(queries)

    few = list(counts())
    for number in range(3):
        world.propose(order, 200 + number)
        world.refunded(world.order(), 100)
        world.order(customer=customer(number + 2, "Tariq Aziz"))
    assert list(counts()) == few


def test_another_shops_records_are_not_found(world, client_for):
    order, stranger = world.propose(world.order()).order, client_for(World(world.sandbox, "other").staff)
    for path in (f"/orders/{order.id}/", f"/customers/{order.customer_id}/", f"/orders/{10**30}/"):
        assert stranger.get(path).status_code == 404
    assert "No orders yet" in text_of(stranger.get("/orders/"))
    assert "No refunds yet" in text_of(stranger.get("/refunds/"))


def test_what_people_paste_is_found(world, client_for):
    plain, prefixed = (f"/orders/{world.order(number=number).id}/" for number in ("1043", "#W2001"))
    tara, case = f"/customers/{world.shop.customers.get().id}/", open_case(world, "It broke.", external_id="ZD-77")
    client, stranger = client_for(world.staff), client_for(World(world.sandbox, "other").staff)
    for place, typed in [
        (plain, ["order 1043", "Order no. #1043.", "order#1043", "“1043”"]),
        (prefixed, ["2001", "#2001", "order: 2001"]),
        (tara, ["<tara@example.com>", "Tara Singh <tara@example.com>", "mailto:tara@example.com"]),
        (f"/cases/{case.id}/", ["ZD-77", "ticket #ZD-77", str(case.id)]),
    ]:
        for text in typed:
            assert client.get("/search/", {"q": text}).get("Location") == place, text
            assert "Nothing matches" in text_of(stranger.get("/search/", {"q": text})), text


def test_a_short_name_lists_everyone_who_bears_it(world, client_for):
    for number, name in enumerate(["Ann", "Ann Lee", "山田太郎"]):
        world.order(customer={"id": f"c{number}", "email": f"n{number}@example.com", "name": name})
    for typed, expected in [("Ann", ["0", "1"]), ("山田", ["2"])]:
        text = text_of(client_for(world.staff).get("/search/", {"q": typed}))
        assert re.findall(r"(\d)@example.com", text) == expected


def test_a_customers_order_is_found_with_or_without_its_hash_unless_both_exist(world):
    hashed, bare = world.order(number="#1001"), world.order(number="1002")
    found = partial(find_order, world.shop, customer=hashed.customer)
    assert (found("1001"), found("#1002")) == (hashed, bare)
    with refused("order_not_found"):
        find_order(world.shop, "1001")
    twin = world.order(number="1001")
    assert (found("1001"), found("#1001")) == (twin, hashed)
