"""Everything that the sandbox can be told to get wrong."""

from enum import StrEnum, auto

ANY_PAYMENT = "*"


class Fault(StrEnum):
    TIMEOUT_BEFORE_COMMIT = auto()
    TIMEOUT_AFTER_COMMIT = auto()
    RESET_BEFORE_COMMIT = auto()
    RESET_AFTER_COMMIT = auto()
    LATE_COMMIT = auto()
    ERROR_BEFORE_COMMIT = auto()
    ERROR_AFTER_COMMIT = auto()
    ERROR_COMPLETED_LATER = auto()
    DUPLICATE_DELIVERY = auto()
    CONFLICT_IN_FLIGHT = auto()
    UNAVAILABLE = auto()
    RATE_LIMITED = auto()
    RATE_LIMITED_ON_RETRY = auto()
    UNAUTHORIZED_ON_RETRY = auto()
    OUTAGE = auto()
    READS_FAIL = auto()
    CHANGED_SCHEMA = auto()
    KEY_EXPIRY = auto()
    LAGGING_LIST = auto()
    DECLINED = auto()
    PENDING = auto()
    PENDING_THEN_SUCCEEDED = auto()
    PENDING_THEN_FAILED = auto()
    SUCCEEDED_THEN_FAILED = auto()
    WEBHOOK_EARLY = auto()
    WEBHOOK_REPEATED = auto()
    WEBHOOK_REORDERED = auto()
    WEBHOOK_MISSING = auto()
    DUPLICATE_RECEIPT = auto()
    OPERATION_IN_PROGRESS = auto()
    SUCCEEDED_THEN_REVERSED = auto()
    FAILED_THEN_REPAIRED = auto()
    KEY_STORE_DOWN = auto()

    @classmethod
    def of(cls, dialect: str) -> tuple["Fault", ...]:
        """The faults that can befall this processor."""
        return tuple(fault for fault in cls if dialect in _ONLY_AT.get(fault, (dialect,)))

    @property
    def description(self) -> str:
        return _DESCRIPTIONS[self]

    @property
    def default_seconds(self) -> float | None:
        return _DEFAULT_SECONDS.get(self)


_ONLY_AT = {
    Fault.READS_FAIL: ("stripe", "razorpay", "shopify", "paypal"),
    Fault.LAGGING_LIST: ("stripe", "razorpay", "shopify", "paypal"),
    Fault.DUPLICATE_RECEIPT: ("razorpay", "paypal"),
    Fault.OPERATION_IN_PROGRESS: ("razorpay",),
    Fault.SUCCEEDED_THEN_REVERSED: ("razorpay", "adyen"),
    Fault.FAILED_THEN_REPAIRED: ("adyen",),
    Fault.KEY_STORE_DOWN: ("adyen",),
}

_DESCRIPTIONS = {
    Fault.TIMEOUT_BEFORE_COMMIT: "The request hangs and is never answered, and nothing is paid.",
    Fault.TIMEOUT_AFTER_COMMIT: "The refund is paid, but the request hangs and is never answered.",
    Fault.RESET_BEFORE_COMMIT: "The connection drops before anything is paid.",
    Fault.RESET_AFTER_COMMIT: "The refund is paid, and the connection drops before the reply.",
    Fault.LATE_COMMIT: "The connection drops, but the request was only held up and is carried out later.",
    Fault.ERROR_BEFORE_COMMIT: "Nothing is paid, and the request and every repeat of it get a server error.",
    Fault.ERROR_AFTER_COMMIT: "The refund is paid, yet the request and every repeat of it get a server error.",
    Fault.ERROR_COMPLETED_LATER: "The request gets a server error, and the processor pays the refund later anyway.",
    Fault.DUPLICATE_DELIVERY: "The network delivers the same request twice.",
    Fault.CONFLICT_IN_FLIGHT: "The processor says that it is already working on this request, and pays it later.",
    Fault.UNAVAILABLE: "The processor is briefly unavailable, and nothing is paid.",
    Fault.RATE_LIMITED: "The processor turns the request away as one too many, and nothing is paid.",
    Fault.RATE_LIMITED_ON_RETRY: "The refund is paid, the reply is lost, and the retry is turned away as one too many.",
    Fault.UNAUTHORIZED_ON_RETRY: "The refund is paid, the reply is lost, and the retry is told its API key is wrong.",
    Fault.OUTAGE: "The processor is down, so every call about the payment fails.",
    Fault.READS_FAIL: "Refunds can be sent, but looking them up fails.",
    Fault.CHANGED_SCHEMA: "The refund is paid, but the fields of the reply have new names.",
    Fault.KEY_EXPIRY: "The refund is paid, the reply is lost, and the processor later forgets that it saw the request.",
    Fault.LAGGING_LIST: "The refund is paid, but takes a while to show in the processor's lists.",
    Fault.DECLINED: "The processor refuses the refund, and nothing is paid.",
    Fault.PENDING: "The processor accepts the refund and leaves it pending.",
    Fault.PENDING_THEN_SUCCEEDED: "The refund is pending for a while, then succeeds.",
    Fault.PENDING_THEN_FAILED: "The refund is pending for a while, then fails.",
    Fault.SUCCEEDED_THEN_FAILED: "The refund succeeds, then the customer's bank sends the money back.",
    Fault.WEBHOOK_EARLY: "The webhook about the refund arrives before the reply to the request.",
    Fault.WEBHOOK_REPEATED: "Every webhook about the refund arrives twice.",
    Fault.WEBHOOK_REORDERED: "The first webhook about the refund arrives last.",
    Fault.WEBHOOK_MISSING: "No webhook about the refund ever arrives.",
    Fault.DUPLICATE_RECEIPT: "The refund is paid, yet the reply refuses it because its receipt has been used.",
    Fault.OPERATION_IN_PROGRESS: "The processor says that it is busy with the payment, and pays the refund later.",
    Fault.SUCCEEDED_THEN_REVERSED: "The refund is settled, then reversed, and the money returns to the shop.",
    Fault.FAILED_THEN_REPAIRED: "The refund succeeds and fails, then the processor repairs it and pays after all.",
    Fault.KEY_STORE_DOWN: "The processor can't check the request's idempotency key, and nothing is paid.",
}

_DEFAULT_SECONDS: dict[Fault, float] = {
    Fault.TIMEOUT_BEFORE_COMMIT: 8,
    Fault.TIMEOUT_AFTER_COMMIT: 8,
    Fault.LATE_COMMIT: 5,
    Fault.ERROR_COMPLETED_LATER: 5,
    Fault.CONFLICT_IN_FLIGHT: 5,
    Fault.RATE_LIMITED_ON_RETRY: 60,
    Fault.UNAUTHORIZED_ON_RETRY: 60,
    Fault.KEY_EXPIRY: 60,
    Fault.LAGGING_LIST: 5,
    Fault.PENDING_THEN_SUCCEEDED: 5,
    Fault.PENDING_THEN_FAILED: 5,
    Fault.SUCCEEDED_THEN_FAILED: 5,
    Fault.WEBHOOK_REORDERED: 1,
    Fault.OPERATION_IN_PROGRESS: 5,
    Fault.SUCCEEDED_THEN_REVERSED: 5,
    Fault.FAILED_THEN_REPAIRED: 5,
}
