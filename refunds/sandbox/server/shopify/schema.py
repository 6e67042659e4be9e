"""The part of the Admin API that the stand-in answers. A test holds each field against Shopify's own schema."""

import iso4217
from graphql import build_schema

SCHEMA = build_schema(
    f"enum CurrencyCode {{ {' '.join(each.code for each in iso4217.Currency)} }}"
    """
    directive @idempotent(key: String!) on FIELD
    scalar DateTime  scalar Decimal  scalar Money  scalar URL
    schema { query: QueryRoot  mutation: Mutation }
    interface Node { id: ID! }

    type QueryRoot {
      currentAppInstallation: AppInstallation!
      dispute(id: ID!): ShopifyPaymentsDispute
      location(id: ID): Location
      node(id: ID!): Node
      order(id: ID!): Order
      orders(first: Int, after: String, query: String, sortKey: OrderSortKeys, reverse: Boolean): OrderConnection!
      refund(id: ID!): Refund
      webhookSubscriptions(first: Int): WebhookSubscriptionConnection!
    }
    type Mutation {
      refundCreate(input: RefundInput!): RefundCreatePayload
      webhookSubscriptionCreate(
        topic: WebhookSubscriptionTopic!, webhookSubscription: WebhookSubscriptionInput!
      ): WebhookSubscriptionCreatePayload
    }

    type AppInstallation { accessScopes: [AccessScope!]! }
    type AccessScope { handle: String! }
    type Location { id: ID! }
    type PageInfo { hasNextPage: Boolean!  endCursor: String }
    type MoneyBag { presentmentMoney: MoneyV2!  shopMoney: MoneyV2! }
    type MoneyV2 { amount: Decimal!  currencyCode: CurrencyCode! }
    type UserError { field: [String!]  message: String! }

    enum OrderSortKeys { UPDATED_AT }
    type OrderConnection { edges: [OrderEdge!]!  pageInfo: PageInfo! }
    type OrderEdge { cursor: String!  node: Order! }
    type Order {
      id: ID!  name: String!  email: String  test: Boolean!  customer: Customer
      customerLocale: String  risk: OrderRiskSummary!
      createdAt: DateTime!  processedAt: DateTime!  updatedAt: DateTime!  cancelledAt: DateTime
      presentmentCurrencyCode: CurrencyCode!  taxesIncluded: Boolean!  dutiesIncluded: Boolean!
      totalReceivedSet: MoneyBag!  totalRefundedSet: MoneyBag!  totalRefundedShippingSet: MoneyBag!
      lineItems(first: Int, after: String): LineItemConnection!
      shippingLines(first: Int): ShippingLineConnection!
      transactions: [OrderTransaction!]!  refunds: [Refund!]!  fulfillments: [Fulfillment!]!
      returns(first: Int, after: String): ReturnConnection!  disputes: [OrderDisputeSummary!]!
      suggestedRefund(
        refundLineItems: [RefundLineItemInput!], shippingAmount: Money, refundDuties: [RefundDutyInput!]
      ): SuggestedRefund
    }
    type Customer { id: ID!  displayName: String! }
    enum OrderRiskRecommendationResult { ACCEPT  INVESTIGATE  CANCEL  NONE }
    type OrderRiskSummary { recommendation: OrderRiskRecommendationResult! }
    type SuggestedRefund { amountSet: MoneyBag! }

    type LineItemConnection { nodes: [LineItem!]!  pageInfo: PageInfo! }
    type LineItem {
      id: ID!  name: String!  sku: String  requiresShipping: Boolean!  isGiftCard: Boolean!
      quantity: Int!  refundableQuantity: Int!  unfulfilledQuantity: Int!  originalUnitPriceSet: MoneyBag!
      discountAllocations: [DiscountAllocation!]!  taxLines: [TaxLine!]!  duties: [Duty!]!
    }
    type DiscountAllocation { allocatedAmountSet: MoneyBag! }
    type TaxLine { priceSet: MoneyBag! }
    type Duty { id: ID!  price: MoneyBag!  taxLines: [TaxLine!]! }
    type ShippingLineConnection { nodes: [ShippingLine!]!  pageInfo: PageInfo! }
    type ShippingLine { discountedPriceSet: MoneyBag!  taxLines: [TaxLine!]! }

    enum FulfillmentStatus { SUCCESS }
    type Fulfillment {
      status: FulfillmentStatus!  createdAt: DateTime!  deliveredAt: DateTime  location: Location
      trackingInfo: [FulfillmentTrackingInfo!]!
    }
    type FulfillmentTrackingInfo { company: String  number: String  url: URL }
    type FulfillmentLineItem { lineItem: LineItem! }
    enum ReturnStatus { OPEN }
    type ReturnConnection { nodes: [Return!]!  pageInfo: PageInfo! }
    type Return { status: ReturnStatus!  returnLineItems(first: Int): ReturnLineItemTypeConnection! }
    type ReturnLineItemTypeConnection { nodes: [ReturnLineItemType!]!  pageInfo: PageInfo! }
    interface ReturnLineItemType { quantity: Int! }
    type ReturnLineItem implements ReturnLineItemType { quantity: Int!  fulfillmentLineItem: FulfillmentLineItem! }

    enum OrderTransactionKind { SALE  REFUND }
    enum OrderTransactionStatus { SUCCESS  PENDING  AWAITING_RESPONSE  FAILURE  ERROR }
    enum OrderTransactionErrorCode { CARD_DECLINED }
    type OrderTransactionConnection { nodes: [OrderTransaction!]!  pageInfo: PageInfo! }
    type OrderTransaction implements Node {
      id: ID!  kind: OrderTransactionKind!  status: OrderTransactionStatus!  errorCode: OrderTransactionErrorCode
      gateway: String  formattedGateway: String  manualPaymentGateway: Boolean!  paymentId: String  test: Boolean!
      accountNumber: String
      createdAt: DateTime!  amountSet: MoneyBag!  parentTransaction: OrderTransaction  order: Order
    }
    type Refund {
      id: ID!  note: String
      refundLineItems(first: Int, after: String): RefundLineItemConnection!
      transactions(first: Int): OrderTransactionConnection!
    }
    type RefundLineItemConnection { nodes: [RefundLineItem!]!  pageInfo: PageInfo! }
    type RefundLineItem { lineItem: LineItem!  quantity: Int! }

    enum DisputeStatus { NEEDS_RESPONSE  WON  LOST  PREVENTED }
    enum DisputeType { CHARGEBACK  INQUIRY }
    type OrderDisputeSummary { id: ID!  status: DisputeStatus!  initiatedAs: DisputeType! }
    type ShopifyPaymentsDispute { amount: MoneyV2! }

    input RefundInput {
      orderId: ID!  currency: CurrencyCode  note: String  notify: Boolean  allowOverRefunding: Boolean
      discrepancyReason: OrderAdjustmentInputDiscrepancyReason  shipping: ShippingRefundInput
      refundLineItems: [RefundLineItemInput!]  refundDuties: [RefundDutyInput!]  transactions: [OrderTransactionInput!]
      refundMethods: [RefundMethodInput!]
    }
    input RefundMethodInput { storeCreditRefund: StoreCreditRefundInput }
    input StoreCreditRefundInput { amount: MoneyInput! }
    input MoneyInput { amount: Decimal!  currencyCode: CurrencyCode! }
    enum OrderAdjustmentInputDiscrepancyReason { RESTOCK  DAMAGE  CUSTOMER  OTHER }
    enum RefundLineItemRestockType { NO_RESTOCK  CANCEL  RETURN }
    input RefundLineItemInput {
      lineItemId: ID!  quantity: Int!  restockType: RefundLineItemRestockType  locationId: ID
    }
    enum RefundDutyRefundType { PROPORTIONAL }
    input RefundDutyInput { dutyId: ID!  refundType: RefundDutyRefundType }
    input ShippingRefundInput { amount: Money }
    input OrderTransactionInput {
      orderId: ID!  parentId: ID  gateway: String!  kind: OrderTransactionKind!  amount: Money!
    }
    type RefundCreatePayload { refund: Refund  userErrors: [UserError!]! }

    enum WebhookSubscriptionTopic {
      ORDERS_CREATE  ORDERS_UPDATED  REFUNDS_CREATE  ORDER_TRANSACTIONS_CREATE  DISPUTES_CREATE  DISPUTES_UPDATE
    }
    input WebhookSubscriptionInput { uri: String  includeFields: [String!] }
    type WebhookSubscription { topic: WebhookSubscriptionTopic!  uri: String! }
    type WebhookSubscriptionConnection { nodes: [WebhookSubscription!]! }
    type WebhookSubscriptionCreatePayload { userErrors: [UserError!]! }
    """
)
