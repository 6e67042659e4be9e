from ledger.db.revisions import Revision
from ledger.db.watermarks import Watermark
from ledger.models.exceptions import Event, ExceptionKind, RefundException, Resolution
from ledger.models.operations import (
    IS_STORE_CREDIT,
    Attempt,
    Confirmation,
    Entry,
    EntryKind,
    Finding,
    Operation,
    Reply,
    Source,
)
from ledger.models.orders import Claim, Line, Order, OrderStatus, Payment, PaymentCheck, Return
from ledger.models.outside import Dispute, Origin, OutsideRefund, Webhook
from ledger.models.people import Customer, ErasedName, ErasureKey, Note
from ledger.models.reports import Feed, Freshness, Ruling, ShopReport
from ledger.models.shops import MANUAL, Account, Caps, Mode, RateBucket, Shop, Switch
