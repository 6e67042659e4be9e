"""Every document that the desk sends.

An order's refunds, transactions and fulfilments are plain lists, which `first` would cut short without saying so.
"""

VERSION = "2026-10"

_MONEY = "fragment Money on MoneyBag { presentmentMoney { amount currencyCode } }"
_MORE = "pageInfo { hasNextPage endCursor }"
_TRANSACTION = """
fragment Transaction on OrderTransaction {
  id kind status errorCode gateway formattedGateway accountNumber manualPaymentGateway paymentId test createdAt
  parentTransaction { id gateway } amountSet { ...Money }
}"""
_REFUND = f"fragment Paid on Refund {{ id note transactions(first: 10) {{ {_MORE} nodes {{ ...Transaction }} }} }}"
_LINE = """
fragment Line on LineItem {
  id name sku quantity refundableQuantity unfulfilledQuantity requiresShipping isGiftCard
  originalUnitPriceSet { ...Money }
  discountAllocations { allocatedAmountSet { ...Money } }
  taxLines { priceSet { ...Money } }
  duties { id price { ...Money } taxLines { priceSet { ...Money } } }
}"""
_MONEY_FIELDS = """
  id test presentmentCurrencyCode transactions { ...Transaction } refunds { ...Paid }
  disputes { id status initiatedAs }"""
_REFUNDED_LINES = f"{_MORE} nodes {{ quantity lineItem {{ id }} }}"
_RETURNS = f"""{_MORE} nodes {{
  status
  returnLineItems(first: 10) {{
    {_MORE} nodes {{ ... on ReturnLineItem {{ fulfillmentLineItem {{ lineItem {{ id }} }} }} }}
  }}
}}"""

MONEY = f"query Money($id: ID!) {{ order(id: $id) {{ {_MONEY_FIELDS} }} }} {_MONEY} {_TRANSACTION} {_REFUND}"

ORDER = f"""
query Order($id: ID!, $withStore: Boolean!) {{
  currentAppInstallation @include(if: $withStore) {{ accessScopes {{ handle }} }}
  location @include(if: $withStore) {{ id }}
  order(id: $id) {{
    {_MONEY_FIELDS}
    name email createdAt processedAt updatedAt cancelledAt taxesIncluded dutiesIncluded
    customer {{ id displayName }} customerLocale risk {{ recommendation }}
    totalRefundedShippingSet {{ ...Money }}
    shippingLines(first: 10) {{
      {_MORE} nodes {{ discountedPriceSet {{ ...Money }} taxLines {{ priceSet {{ ...Money }} }} }}
    }}
    lineItems(first: 15) {{ {_MORE} nodes {{ ...Line }} }}
    refunds {{ refundLineItems(first: 15) {{ {_REFUNDED_LINES} }} }}
    fulfillments {{ status createdAt deliveredAt location {{ id }} trackingInfo {{ company number url }} }}
    returns(first: 5) {{ {_RETURNS} }}
  }}
}} {_MONEY} {_TRANSACTION} {_REFUND} {_LINE}"""

MORE_LINES = f"""
query MoreLines($id: ID!, $after: String) {{
  owner: order(id: $id) {{ more: lineItems(first: 40, after: $after) {{ {_MORE} nodes {{ ...Line }} }} }}
}} {_MONEY} {_LINE}"""

MORE_REFUNDED_LINES = f"""
query MoreRefundedLines($id: ID!, $after: String) {{
  owner: refund(id: $id) {{ more: refundLineItems(first: 100, after: $after) {{ {_REFUNDED_LINES} }} }}
}}"""

MORE_RETURNS = f"""
query MoreReturns($id: ID!, $after: String) {{
  owner: order(id: $id) {{ more: returns(first: 15, after: $after) {{ {_RETURNS} }} }}
}}"""

ORDERS = f"""
query Orders($search: String!, $after: String) {{
  orders(first: 50, after: $after, query: $search, sortKey: UPDATED_AT, reverse: true) {{
    {_MORE}
    edges {{
      cursor
      node {{ id name test updatedAt totalReceivedSet {{ ...Money }} refunds {{ id }} disputes {{ id }} }}
    }}
  }}
}} {_MONEY}"""

ORDER_OF_TRANSACTION = "query OrderOf($id: ID!) { node(id: $id) { ... on OrderTransaction { order { id } } } }"

DISPUTE = "query Dispute($id: ID!) { dispute(id: $id) { amount { amount currencyCode } } }"

SCOPES = "query Scopes { currentAppInstallation { accessScopes { handle } } }"

QUOTE = f"""
query Quote($id: ID!, $lines: [RefundLineItemInput!], $shipping: Money, $duties: [RefundDutyInput!]) {{
  order(id: $id) {{
    suggestedRefund(refundLineItems: $lines, shippingAmount: $shipping, refundDuties: $duties) {{
      amountSet {{ ...Money }}
    }}
  }}
}} {_MONEY}"""

PAY = f"""
mutation Pay($input: RefundInput!, $key: String!) {{
  refundCreate(input: $input) @idempotent(key: $key) {{ refund {{ ...Paid }} userErrors {{ field message }} }}
}} {_MONEY} {_TRANSACTION} {_REFUND}"""

SUBSCRIPTIONS = "query Subscriptions { webhookSubscriptions(first: 100) { nodes { topic uri } } }"

SUBSCRIBE = """
mutation Subscribe($topic: WebhookSubscriptionTopic!, $subscription: WebhookSubscriptionInput!) {
  webhookSubscriptionCreate(topic: $topic, webhookSubscription: $subscription) { userErrors { message } }
}"""
