"""The words of PayPal's activity download, in English, German, French, Spanish, Italian and Dutch."""

from refunds.common.tables.layouts import fold
from refunds.finance.statements.models import Kind

HEADINGS = {
    "date": ("Date", "Datum", "Fecha", "Data"),
    "time": ("Time", "Uhrzeit", "Heure", "Hora", "Orario", "Ora", "Tijd"),
    "zone": ("TimeZone", "Zeitzone", "Fuseau horaire", "Zona horaria", "Fuso orario", "Tijdzone"),
    "type": ("Type", "Typ", "Tipo"),
    "status": ("Status", "État", "Estado", "Stato"),
    "currency": ("Currency", "Währung", "Devise", "Divisa", "Valuta"),
    "gross": ("Gross", "Brutto", "Avant commission", "Brut", "Bruto", "Lordo"),
    "fee": ("Fee", "Gebühr", "Entgelt", "Commission", "Frais", "Comisión", "Tarifa", "Tariffa", "Kosten"),
    "net": ("Net", "Netto", "Neto"),
    "id": (
        *("Transaction ID", "Transaktionscode", "Numéro de transaction", "Id. de transacción", "Codice transazione"),
        "Transactiereferentie",
    ),
    "parent": (
        *("Reference Txn ID", "Zugehöriger Transaktionscode", "Numéro de la transaction de référence"),
        *("Id. de referencia de trans.", "Codice transazione di riferimento"),
    ),
    "invoice": (
        *("Invoice Number", "Invoice ID", "Rechnungsnummer", "Numéro de facture", "Número de factura"),
        *("Id. de factura", "N° ordine commerciante", "Numero fattura", "Factuurnummer"),
    ),
    "custom": ("Custom Number", "Zollnummer", "Numéro de client", "Número personalizado", "Numero personalizzato"),
    "impact": (
        *("Balance Impact", "Auswirkung auf Guthaben", "Impact sur le solde", "Repercusiones en el saldo"),
        *("Impatto sul saldo", "Effect op saldo"),
    ),
    "code": ("Transaction Event Code", "Transaktionsereigniscode"),
}


def _words(names: str) -> set[str]:
    return {fold(each) for each in names.split(";")}


_TYPES = {
    Kind.REFUND: """
        Payment Refund; Refund; Rückzahlung; Remboursement de paiement; Remboursement; Reembolso de pago;
        Reembolso del pago; Reembolso; Rimborso di pagamento; Rimborso pagamento; Rimborso; Terugbetaling""",
    Kind.PAYMENT: """
        Express Checkout Payment; Website Payment; General Payment; Mobile Payment; Subscription Payment;
        Direct Credit Card Payment; PreApproved Payment Bill User Payment;
        PayPal Express-Zahlung; Website-Zahlung; Allgemeine Zahlung; Handyzahlung; Abonnementzahlung;
        Zahlung im Einzugsverfahren mit Zahlungsrechnung;
        Paiement Express Checkout; Paiement sur site marchand; Paiement standard; Paiement mobile;
        Pago con Pago exprés; Pago en sitio web; Pago general; Pago móvil;
        Pagamento Express Checkout; Pagamento sul sito web; Pagamento generico; Pagamento da cellulare;
        Express Checkout betaling; Websitebetaling; Algemene betaling; Mobiele betaling""",
    Kind.DISPUTE: "Chargeback; Chargeback Reversal; Rückbuchung; Rétrofacturation; Devolución de cargo",
    Kind.FEE: "Chargeback Fee; Dispute Fee; Partner Fee; Fee Reversal; Konfliktgebühr",
    Kind.PAYOUT: """
        General Withdrawal; User Initiated Withdrawal; Allgemeine Abbuchung; Von Nutzer eingeleitete Abbuchung;
        Retrait initié par l'utilisateur; Retirada iniciada por el usuario; Trasferimento avviato dall'utente;
        Algemene opname""",
    Kind.OTHER: """
        General Currency Conversion; Bank Deposit to PP Account; General Card Deposit; General Credit Card Deposit;
        General Authorization; Account Hold for Open Authorization; Reversal of General Account Hold; Payment Hold;
        Payment Release; Payment Review Hold; Payment Review Release; Hold on Available Balance; Shopping Cart Item;
        Hold on Balance for Dispute Investigation; Cancellation of Hold for Dispute Resolution;
        Allgemeine Währungsumrechnung; Bankgutschrift auf PayPal-Konto; Allgemeine Autorisierung; Warenkorbartikel;
        Einbehaltung für offene Autorisierung; Rückbuchung allgemeiner Einbehaltung;
        Guthabeneinbehaltung für Konfliktlösung; Aufhebung der Guthabeneinbehaltung für Konfliktlösung;
        Conversion de devise standard; Conversión de divisas general; Conversione di valuta generica;
        Bonifico bancario sul conto PayPal; Algemeen valutaomrekening""",
}
KINDS = {word: kind for kind, names in _TYPES.items() for word in _words(names)}
# By how a row's event code starts. The code is the same in every language, but the column must be asked for.
KINDS_BY_CODE = {
    **{"T00": Kind.PAYMENT, "T01": Kind.FEE, "T02": Kind.OTHER, "T03": Kind.OTHER, "T04": Kind.PAYOUT},
    **{"T1107": Kind.REFUND, "T1201": Kind.DISPUTE, "T1202": Kind.DISPUTE},
}

COMPLETED = _words("Completed; Abgeschlossen; Terminé; Effectué; Completado; Completata; Completato; Voltooid")
# A payment's row shows what has become of it since.
ONCE_COMPLETED = _words(
    """Refunded; Partially Refunded; Reversed; Held; Zurückgezahlt; Teilweise zurückgezahlt; Remboursé;
    Partiellement remboursé; Reembolsado; Reembolsado parcialmente; Rimborsato; Terugbetaald"""
)
NOT_COMPLETED = _words(
    """Pending; Denied; Canceled; Cancelled; Failed; Ausstehend; Offen; Abgelehnt; Storniert; En attente;
    En cours de traitement; Refusé; Annulé; Pendiente; Denegado; Cancelado; In sospeso; Negata; Annullata;
    In behandeling; Geweigerd; Geannuleerd"""
)
MEMO = _words("Memo; Mémo; Nota; Promemoria")
DEBIT = _words("Debit; Soll; Débit; Cargo; Addebito; Af")
