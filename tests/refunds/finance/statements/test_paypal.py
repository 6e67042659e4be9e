"""PayPal's activity download, in the locales that people save it in."""

# ruff: noqa: E501 (A row of a file cannot be wrapped.)

import csv
import io
from dataclasses import replace
from datetime import UTC, datetime, time, timedelta
from uuid import UUID

import pytest
from django.utils import timezone
from openpyxl import Workbook

from refunds.common.tables.options import Options
from refunds.common.tables.problems import Unreadable
from refunds.finance.closing.figures import sheets_of
from refunds.finance.closing.periods import Period
from refunds.finance.closing.posting import post_what_is_new
from refunds.finance.statements import parsing
from tests.refunds.finance.statements import files
from tests.support.money_scenes import kinds, totals
from tests.support.processors import ProcessorWorld

OURS = "3f5b6ebf-143c-4da5-8d0f-fb8553bfd85d"
HEADINGS = "Date,Time,TimeZone,Name,Type,Status,Currency,Gross,Fee,Net,Transaction ID,Reference Txn ID,Invoice Number,Custom Number,Balance Impact\n"
AMERICAN = f"""{HEADINGS}\
03/02/2026,01:00:00,PST,Ann,Express Checkout Payment,Completed,EUR,"1,250.00",-36.55,"1,213.45",1AB23456CD789012E,,WC-71,71,Credit
03/02/2026,01:00:00,PST,Ann,Shopping Cart Item,Completed,EUR,"1,250.00",,"1,250.00",1AB23456CD789012E,,,,Memo
03/13/2026,16:30:15,PDT,Ann,Payment Refund,Completed,EUR,-19.99,0.40,-19.59,2FG34567HJ890123K,1AB23456CD789012E,{OURS},71,Debit
"""
MORE = f"""{AMERICAN}\
03/14/2026,02:00:00,PDT,Ken,Website Payment,Partially Refunded,JPY,"8,000",-328,"7,672",3LM45678NP901234Q,,,,Credit
03/15/2026,02:00:00,PDT,Ken,Payment Refund,Completed,JPY,"-1,000",0,"-1,000",4RS56789TU012345V,3LM45678NP901234Q,,,Debit
03/15/2026,03:00:00,PDT,Eva,Payment Refund,Completed,HUF,"-1,500",0,"-1,500",5WX67890YA123456B,6CD78901EF234567G,,,Debit
03/16/2026,02:00:00,PDT,Ann,Payment Refund,Pending,EUR,-5.00,0.00,-5.00,7HJ89012KL345678M,1AB23456CD789012E,,,Debit
03/17/2026,02:00:00,PDT,Hosting,Express Checkout Payment,Completed,EUR,-30.00,0.00,-30.00,8NP90123QR456789S,,,,Debit
03/18/2026,02:00:00,PDT,Hosting,Payment Refund,Completed,EUR,30.00,0.00,30.00,9TU01234VW567890X,8NP90123QR456789S,,,Credit
03/18/2026,02:00:00,PDT,,General Currency Conversion,Completed,EUR,-9.00,0.00,-9.00,1YA12345BC678901D,2FG34567HJ890123K,{OURS},{OURS},Debit
03/19/2026,02:00:00,PDT,Ann,Chargeback,Completed,EUR,-100.00,-16.00,-116.00,2EF23456GH789012J,1AB23456CD789012E,,,Debit
03/20/2026,02:00:00,PDT,,General Withdrawal,Completed,EUR,-900.00,0.00,-900.00,3KL34567MN890123P,,,,Debit
"""
# Its headings, the words of its two rows, and how it writes a day.
LOCALES = {
    "German": (
        "Datum,Uhrzeit,Zeitzone,Name,Typ,Status,Währung,Brutto,Gebühr,Netto,Transaktionscode,Zugehöriger Transaktionscode,Rechnungsnummer,Zollnummer,Auswirkung auf Guthaben",
        ("PayPal Express-Zahlung", "Rückzahlung", "Abgeschlossen", "Haben", "Soll", "{}.03.2026"),
    ),
    "French": (
        "Date,Heure,Fuseau horaire,Nom,Type,État,Devise,Avant commission,Commission,Net,Numéro de transaction,Numéro de la transaction de référence,Numéro de facture,Numéro de client,Impact sur le solde",
        ("Paiement Express Checkout", "Remboursement de paiement", "Terminé", "Crédit", "Débit", "{}/03/2026"),
    ),
    "Spanish": (
        "Fecha,Hora,Zona horaria,Nombre,Tipo,Estado,Divisa,Bruto,Comisión,Neto,Id. de transacción,Id. de referencia de trans.,Número de factura,Número personalizado,Repercusiones en el saldo",
        ("Pago con Pago exprés", "Reembolso de pago", "Completado", "Abono", "Cargo", "{}/3/2026"),
    ),
    "Italian": (
        "Data,Orario,Fuso orario,Nome,Tipo,Stato,Valuta,Lordo,Tariffa,Netto,Codice transazione,Codice transazione di riferimento,N° ordine commerciante,Numero personalizzato,Impatto sul saldo",
        ("Pagamento Express Checkout", "Rimborso di pagamento", "Completata", "Accredito", "Addebito", "{}/03/2026"),
    ),
    "Dutch": (
        "Datum,Tijd,Tijdzone,Naam,Type,Status,Valuta,Bruto,Kosten,Net,Transactiereferentie,Reference Txn ID,Factuurnummer,Custom Number,Effect op saldo",
        ("Express Checkout betaling", "Terugbetaling", "Voltooid", "Bij", "Af", "{}-03-2026"),
    ),
    "British": (
        HEADINGS.strip(),
        ("Express Checkout Payment", "Payment Refund", "Completed", "Credit", "Debit", "{}/03/2026"),
    ),
}


def in_locale(name):
    headings, (payment, refund, completed, credit, debit, day) = LOCALES[name]
    return f"""\ufeff{headings}
{day.format("02")},10:00:00,CET,Ann,{payment},{completed},EUR,"1.250,00","-36,55","1.213,45",1AB23456CD789012E,,WC-71,71,{credit}
{day.format("14")},00:30:15,CET,Ann,{refund},{completed},EUR,"-19,99","0,40","-19,59",2FG34567HJ890123K,1AB23456CD789012E,{OURS},71,{debit}
"""


@pytest.fixture
def read(tmp_path):
    def movements(text, suffix=".csv", **options):
        file = parsing.open_statement(files.saved(tmp_path, text, suffix), Options(**options), shop_zone="Asia/Tokyo")
        return [replace(each, number=0, type="") for each in file.movements()]

    return movements


def test_only_what_the_shop_was_paid_or_paid_back_is_a_payment_or_a_refund(read):
    rows = read(MORE)
    assert [(each.kind, each.amount_minor) for each in rows] == [
        *(("payment", 125000), ("refund", 1999), ("payment", 8000), ("refund", 1000), ("refund", 150000)),
        *(("other", 500), ("other", 3000), ("other", 3000), ("other", 900), ("dispute", 10000), ("payout", 90000)),
    ]
    refund = rows[1]
    assert (refund.reference, refund.payment_references) == ("2FG34567HJ890123K", ("1AB23456CD789012E",))
    assert (refund.made_at, refund.fee_minor) == (datetime(2026, 3, 13, 23, 30, 15, tzinfo=UTC), -40)
    assert [each.borne_id for each in rows if each.borne_id] == [UUID(OURS)]


@pytest.mark.parametrize("locale", LOCALES)
def test_every_locale_gives_the_same_movements(read, locale):
    assert read(in_locale(locale)) == read(AMERICAN)


def test_a_workbook_with_days_and_times_as_values_gives_the_same(read):
    book, saved = Workbook(), io.BytesIO()
    for day, clock, *rest in csv.reader(io.StringIO(AMERICAN)):
        is_heading = day == "Date"
        book.active.append(
            [day, clock, *rest]
            if is_heading
            else [datetime.strptime(f"{day}Z", "%m/%d/%Y%z").date(), time.fromisoformat(clock), *rest]
        )
    book.save(saved)
    assert read(saved.getvalue(), ".xlsx") == read(AMERICAN) == read(AMERICAN.replace("16:30:15", "4:30:15 PM"))


def test_unknown_words_book_nothing_unless_the_event_code_tells(read):
    assert read(AMERICAN.replace("Refund,Completed", "Refund,Mislaid"))[1].kind == "unfamiliar"
    reworded = AMERICAN.replace("Payment Refund", "Zwrot")
    assert read(reworded)[1].kind == "unfamiliar"
    coded = (
        reworded.replace("Name", "Transaction Event Code")
        .replace("PST,Ann", "PST,T0006")
        .replace("PDT,Ann", "PDT,T1107")
    )
    assert read(coded) == read(AMERICAN)


@pytest.mark.parametrize(
    ("written", "instead", "complaint"),
    [
        ("03/13/2026", "03/12/2026", "day or the month first"),
        ("16:30:15", "25:00:00", "not a time"),
        ("16:30:15", "", "cell is empty"),
        ("PDT", "CST", "several meanings"),
        ("-19.59", "-19.99", "not the gross amount with the fee"),
        ("-19.99,0.40,-19.59", "19.99,0.00,19.99", "has no minus"),
        ("-19.99,0.40,-19.59", "0.00,0.00,0.00", "above zero"),
        ("2FG34567HJ890123K", "2.34568E+16", "A spreadsheet has turned"),
        ("Status", "Note", "lacks the column “Status”"),
    ],
)
def test_a_damaged_or_ambiguous_file_is_refused_with_its_cause(read, written, instead, complaint):
    with pytest.raises(Unreadable, match=complaint):
        read(AMERICAN.replace(written, instead))


def test_the_download_settles_a_lost_reply_and_the_close_agrees(database, sandbox, bring):
    world = ProcessorWorld(sandbox, "paypal")
    paid, lost, returned, disputed = (world.order(200000) for _ in range(4))
    world.refunded(paid, 123456)
    world.arm(lost, "reset_after_commit")
    unknown = world.refunded(lost, 2500)
    world.refunded(returned, 700)
    world.sandbox.set_status(world.sandbox.refunds()[-1].id, "failed")
    world.sandbox.close_dispute(world.sandbox.open_dispute(world.payment(disputed).reference, 5000), won=False)
    world.deliver(*world.events(returned), *world.events(disputed))
    world.sandbox.refund_elsewhere(world.payment(disputed).reference, 1000)

    for new_rows in (8, 0):
        report = bring(world.account, world.sandbox.settlement_report(), options=Options(date_order="month-first"))
        assert (report["new_rows"], report["refunded_minor"]) == (new_rows, {"USD": 126956})
        assert [(each["result"], each["amount_minor"]) for each in report["to_look_at"]] == [("elsewhere", 1000)]
    assert (world.operation(unknown).state, totals(world, disputed)) == ("succeeded", (0, 1000, 194000))
    assert "unknown_outcome" not in kinds(world)

    post_what_is_new(world.shop)
    days = {f"{timezone.now() - timedelta(minutes=minutes):%Y-%m-%d}" for minutes in (0, 10)}
    sheets = [sheet for day in days for sheet in sheets_of(world.shop, Period.parse(day))]
    assert sum(each.net_minor for each in sheets) == sum(
        each.amount for each in world.sandbox.refunds() if each.is_paid
    )
    assert [each.difference_count for each in sheets] == [0] * len(sheets)
