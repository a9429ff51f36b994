"""Generated from the OpenAPI document by scripts/models.sh. Do not edit."""

from __future__ import annotations

from typing import Any, Literal, NotRequired, TypeAlias, TypedDict


class AccountGuide(TypedDict):
    default: NotRequired[str]
    name: str
    optional: NotRequired[bool]
    signer: NotRequired[bool]
    writable: NotRequired[bool]


class AccountType(TypedDict):
    filters: list[str] | None
    name: str


class AccountView(TypedDict):
    address: str
    asOfSlot: int
    data: NotRequired[str]
    error: NotRequired[str]
    exists: bool
    fields: NotRequired[dict[str, Any]]
    lamports: str
    program: NotRequired[str]
    programName: NotRequired[str]
    type: NotRequired[str]


class Agent(TypedDict):
    archived: NotRequired[bool]
    createdAt: str
    id: str
    key: NotRequired[str]
    name: str


class AgentSpec(TypedDict):
    key: NotRequired[str]
    name: str


class ApprovalSignature(TypedDict):
    signature: str


class AuditFacts(TypedDict):
    fixed: dict[str, str]
    hidden: NotRequired[bool]
    id: str
    outcome: NotRequired[dict[str, str]]


class AuditLeaf(TypedDict):
    data: str
    position: int


AuditRetirement = TypedDict(
    "AuditRetirement",
    {
        "file": str,
        "from": str,
        "sealedBefore": str,
        "until": str,
    },
)


class BalancePoint(TypedDict):
    at: str
    slot: int
    sol: str
    tokens: NotRequired[dict[str, str]]


class Budget(TypedDict):
    labels: NotRequired[list[str] | None]
    lamports: NotRequired[str]
    lossLamports: NotRequired[str]
    name: str
    remaining: NotRequired[str]
    reserved: str
    sandboxes: int
    updatedAt: str
    used: str
    windowSeconds: int


class BudgetTerms(TypedDict):
    labels: NotRequired[list[str] | None]
    lamports: NotRequired[str]
    lossLamports: NotRequired[str]
    windowSeconds: int


class BuyInput(TypedDict):
    lamports: NotRequired[str]
    mint: str
    quoteAmount: NotRequired[str]
    slippageBps: NotRequired[int]


class CatalogueEntry(TypedDict):
    exits: list[str] | None
    instructions: list[str] | None
    markets: NotRequired[list[str] | None]
    name: str
    programId: str
    safeSet: list[str] | None


class Challenge(TypedDict):
    address: str
    domain: str
    expiresAt: str
    issuedAt: str
    message: str
    nonce: str


class ChallengeRequest(TypedDict):
    address: str


class Denial(TypedDict):
    reason: NotRequired[str]


class Deposit(TypedDict):
    signature: str


class Derived(TypedDict):
    address: str
    bump: NotRequired[int]


class Event(TypedDict):
    data: NotRequired[str]
    error: NotRequired[str]
    fields: NotRequired[dict[str, Any]]
    name: NotRequired[str]
    program: str


class Finding(TypedDict):
    detail: str
    kind: str
    operationId: NotRequired[str]
    recordId: NotRequired[str]
    sandboxId: NotRequired[str]
    signature: NotRequired[str]


class FleetToken(TypedDict):
    amount: str
    decimals: int
    mint: str
    sandboxes: int


class Grant(TypedDict):
    actions: list[str] | None
    agentId: str
    agentName: str
    createdAt: str
    expiresAt: NotRequired[str]
    sandboxId: str
    sandboxName: str
    warnings: NotRequired[list[str] | None]


class GrantTerms(TypedDict):
    actions: list[str] | None
    expiresAt: NotRequired[str]


class Instruction(TypedDict):
    args: NotRequired[dict[str, Any]]
    error: NotRequired[str]
    eventCall: NotRequired[bool]
    inner: NotRequired[list[Instruction] | None]
    name: NotRequired[str]
    program: str
    programName: NotRequired[str]


class InstructionGuide(TypedDict):
    accounts: NotRequired[list[str] | None]
    allAccounts: NotRequired[list[AccountGuide] | None]
    args: NotRequired[dict[str, str]]
    exitOnly: NotRequired[bool]
    name: str


class KeySpec(TypedDict):
    key: NotRequired[str]


class LabelSet(TypedDict):
    labels: list[str] | None


class LamportLimit(TypedDict):
    lamports: str
    windowSeconds: int


class Leftover(TypedDict):
    account: NotRequired[str]
    amount: NotRequired[str]
    kind: str
    mint: NotRequired[str]
    reason: str


class LendingInput(TypedDict):
    amount: str
    market: NotRequired[str]
    mint: NotRequired[str]
    reserve: NotRequired[str]


class LimitStatus(TypedDict):
    cap: str
    label: str
    meter: str
    mint: NotRequired[str]
    program: NotRequired[str]
    remaining: str
    reserved: str
    used: str
    windowSeconds: int


class Limits(TypedDict):
    loss: NotRequired[LamportLimit]
    maxNetworkFeeLamports: NotRequired[str]
    maxTipLamports: NotRequired[str]
    perActionLamports: NotRequired[str]
    priorityFees: NotRequired[LamportLimit]
    window: NotRequired[LamportLimit]


class LiquidationRequest(TypedDict):
    all: NotRequired[bool]
    labels: NotRequired[list[str] | None]
    sandboxes: NotRequired[list[str] | None]
    slippageBps: NotRequired[int]


class Mint(TypedDict):
    decimals: int
    mint: str
    multiplier: NotRequired[float]
    nonTransferable: NotRequired[bool]
    paused: NotRequired[bool]
    symbol: NotRequired[str]


class NearLimit(TypedDict):
    cap: str
    label: str
    meter: str
    mint: NotRequired[str]
    program: NotRequired[str]
    remaining: str
    reserved: str
    sandboxId: str
    sandboxName: str
    used: str
    windowSeconds: int


class OwnerEvent(TypedDict):
    actor: str
    agentName: NotRequired[str]
    createdAt: str
    detail: NotRequired[str]
    id: str
    operation: str
    sandboxId: NotRequired[str]
    sandboxName: NotRequired[str]


class OwnerToken(TypedDict):
    createdAt: str
    expiresAt: NotRequired[str]
    id: str
    labels: NotRequired[list[str] | None]
    name: str
    role: str
    token: NotRequired[str]


class OwnerTokenSpec(TypedDict):
    expiresAt: NotRequired[str]
    labels: NotRequired[list[str] | None]
    name: str
    role: str


class PageAccountView(TypedDict):
    items: list[AccountView] | None
    nextCursor: str | None


class PageAgent(TypedDict):
    items: list[Agent] | None
    nextCursor: str | None


class PageAuditFacts(TypedDict):
    items: list[AuditFacts] | None
    nextCursor: str | None


class PageBalancePoint(TypedDict):
    items: list[BalancePoint] | None
    nextCursor: str | None


class PageBudget(TypedDict):
    items: list[Budget] | None
    nextCursor: str | None


class PageCatalogueEntry(TypedDict):
    items: list[CatalogueEntry] | None
    nextCursor: str | None


class PageGrant(TypedDict):
    items: list[Grant] | None
    nextCursor: str | None


class PageMint(TypedDict):
    items: list[Mint] | None
    nextCursor: str | None


class PageNearLimit(TypedDict):
    items: list[NearLimit] | None
    nextCursor: str | None


class PageOwnerEvent(TypedDict):
    items: list[OwnerEvent] | None
    nextCursor: str | None


class PageOwnerToken(TypedDict):
    items: list[OwnerToken] | None
    nextCursor: str | None


class PauseRequest(TypedDict):
    all: NotRequired[bool]
    exitsOnly: NotRequired[bool]
    labels: NotRequired[list[str] | None]
    sandboxes: NotRequired[list[str] | None]


class Position(TypedDict):
    account: str
    decoded: NotRequired[dict[str, Any]]
    label: str
    program: str
    raw: NotRequired[str]


class Profit(TypedDict):
    feesLamports: str
    profitLamports: str
    realizedLamports: str
    unpricedCostLamports: NotRequired[str]
    unrealizedLamports: str


class ProgramCalls(TypedDict):
    instructions: list[str] | None
    name: NotRequired[str]
    programId: str


class ProgramRef(TypedDict):
    name: NotRequired[str]
    programId: str


class ProgramRule(TypedDict):
    enabled: bool
    exits: NotRequired[list[ProgramCalls] | None]
    helpers: NotRequired[list[ProgramCalls] | None]
    instructions: NotRequired[list[str] | None]
    markets: NotRequired[list[str] | None]
    name: NotRequired[str]
    programId: str
    spendLimit: NotRequired[LamportLimit]


class QuoteFee(TypedDict):
    amount: str
    mint: str


class ReadableProgram(TypedDict):
    accountTypes: list[AccountType] | None
    name: str
    programId: str


class ReconcileRequest(TypedDict):
    cursor: NotRequired[str]


class ReconcileStep(TypedDict):
    findings: list[Finding] | None
    nextCursor: NotRequired[str]
    notes: list[str] | None
    pending: list[Finding] | None
    pruned: int
    records: int


class Refusal(TypedDict):
    actionId: NotRequired[str]
    attempted: NotRequired[str]
    balanceLamports: NotRequired[str]
    cap: NotRequired[str]
    code: Literal[
        "sandbox-action-not-granted",
        "sandbox-action-stale",
        "sandbox-api-unavailable",
        "sandbox-approval-denied",
        "sandbox-approval-exceeded",
        "sandbox-approval-lapsed",
        "sandbox-approval-void",
        "sandbox-grant-missing",
        "sandbox-guard-authority-change",
        "sandbox-guard-destination-not-allowed",
        "sandbox-guard-instruction-not-allowlisted",
        "sandbox-guard-insufficient-funds",
        "sandbox-guard-program-not-allowlisted",
        "sandbox-guard-trial-failed",
        "sandbox-guard-unavailable",
        "sandbox-idempotency-key-reused",
        "sandbox-instruction-not-allowlisted",
        "sandbox-intent-foreign-signer",
        "sandbox-intent-invalid",
        "sandbox-limit-budget",
        "sandbox-limit-fee",
        "sandbox-limit-per-action",
        "sandbox-limit-token",
        "sandbox-limit-window",
        "sandbox-none-granted",
        "sandbox-not-found",
        "sandbox-paused",
        "sandbox-program-not-allowlisted",
        "sandbox-rate-limited",
        "sandbox-read-out-of-scope",
        "sandbox-request-invalid",
        "sandbox-rules-missing",
        "sandbox-rules-unsigned",
        "sandbox-selection-required",
        "sandbox-trade-price-floor",
        "sandbox-trade-price-impact",
        "sandbox-trade-slippage",
        "sandbox-trade-token-refused",
        "sandbox-unauthorized",
    ]
    destination: NotRequired[str]
    error: str
    hint: str
    instruction: NotRequired[str]
    logs: NotRequired[list[str] | None]
    mint: NotRequired[str]
    missingAccounts: NotRequired[list[str] | None]
    program: NotRequired[str]
    remaining: NotRequired[str]
    replayed: NotRequired[bool]
    retryAfterSeconds: NotRequired[int]
    retryWith: NotRequired[str]
    retryable: bool
    rule: NotRequired[str]
    shortfallLamports: NotRequired[str]


class RemainingAccount(TypedDict):
    address: str
    writable: NotRequired[bool]


class ReportRow(TypedDict):
    closingCostLamports: str
    closingLamports: str
    costSentLamports: str
    depositsLamports: str
    incomeLamports: str
    key: str
    landings: int
    lent: NotRequired[bool]
    name: NotRequired[str]
    networkFeesLamports: str
    openingCostLamports: str
    openingLamports: str
    openingValueLamports: str
    paymentsLamports: str
    profitLamports: str
    purchasesLamports: str
    realizedLamports: str
    rentLamports: str
    salesLamports: str
    tipsLamports: str
    uncostedSalesLamports: str
    uncostedValueLamports: str
    unpricedCostLamports: str
    unrealizedChangeLamports: str
    unrealizedLamports: str
    valueLamports: str
    venueFeesLamports: str
    withdrawalsLamports: str


class RulesSetMember(TypedDict):
    id: str
    name: NotRequired[str]
    revision: int
    wallet: NotRequired[str]


class RulesSetProof(TypedDict):
    count: int
    index: int
    path: list[str] | None
    root: str


class RulesSetRequest(TypedDict):
    all: NotRequired[bool]
    labels: NotRequired[list[str] | None]
    rules: str
    sandboxes: NotRequired[list[str] | None]
    showLimits: NotRequired[bool]


class RulesSubject(TypedDict):
    cluster: str
    owner: str
    sandboxId: str
    wallet: str


class Seed(TypedDict):
    type: str
    value: str


class Selection(TypedDict):
    all: NotRequired[bool]
    labels: NotRequired[list[str] | None]
    sandboxes: NotRequired[list[str] | None]


class SellInput(TypedDict):
    amount: str
    mint: str
    slippageBps: NotRequired[int]


class Session(TypedDict):
    cluster: str
    expiresAt: str
    holder: NotRequired[OwnerToken]
    ownerAddress: str
    role: str
    token: NotRequired[str]


class SignIn(TypedDict):
    address: str
    nonce: str
    signature: str


class SignedRules(TypedDict):
    document: str
    message: str
    revision: int
    set: NotRequired[RulesSetProof]
    signature: str
    signedAt: NotRequired[str]


class SignedRulesSet(TypedDict):
    document: str
    message: str
    sandboxes: list[RulesSetMember] | None
    signature: str


class Spec(TypedDict):
    labels: NotRequired[list[str] | None]
    name: str


class StateChange(TypedDict):
    changed: bool
    exitsOnly: NotRequired[bool]
    id: str
    lossStop: NotRequired[str]
    mayStillLand: NotRequired[list[str] | None]
    name: str
    status: str


class Statement(TypedDict):
    closingCostLamports: str
    closingLamports: str
    costSentLamports: str
    depositsLamports: str
    incomeLamports: str
    landings: int
    networkFeesLamports: str
    openingCostLamports: str
    openingLamports: str
    openingValueLamports: str
    paymentsLamports: str
    profitLamports: str
    purchasesLamports: str
    realizedLamports: str
    rentLamports: str
    salesLamports: str
    tipsLamports: str
    uncostedSalesLamports: str
    uncostedValueLamports: str
    unpricedCostLamports: str
    unrealizedChangeLamports: str
    unrealizedLamports: str
    valueLamports: str
    venueFeesLamports: str
    withdrawalsLamports: str


class StreamReset(TypedDict):
    message: str
    reason: Literal["unknown-id", "expired", "too-far-behind"]


class Summary(TypedDict):
    actions: list[str] | None
    archived: NotRequired[bool]
    createdAt: str
    exitsOnly: NotRequired[bool]
    id: str
    labels: NotRequired[list[str] | None]
    lossStop: NotRequired[str]
    name: str
    ownerAddress: str
    pauseReason: NotRequired[str]
    rulesRevision: int
    snapshotLamports: NotRequired[str]
    status: str
    walletAddress: str


SwapArgs = TypedDict(
    "SwapArgs",
    {
        "amount": str,
        "computeUnitLimit": NotRequired[int],
        "computeUnitPriceMicroLamports": NotRequired[str],
        "from": str,
        "minOut": NotRequired[str],
        "slippageBps": NotRequired[int],
        "to": str,
        "transactionFormat": NotRequired[Literal["v0", "v1"]],
    },
)


class Timeline(TypedDict):
    landedAt: NotRequired[str]
    readAt: NotRequired[str]
    signedAt: NotRequired[str]
    startedAt: NotRequired[str]


class TokenDelta(TypedDict):
    decimals: int
    delta: str
    mint: str
    transferFee: NotRequired[str]


class TokenHolding(TypedDict):
    acquiredBySandbox: bool
    amount: str
    costLamports: str | None
    decimals: int
    depositedAmount: NotRequired[str]
    frozenAmount: NotRequired[str]
    mint: str
    multiplier: NotRequired[float]
    nonTransferable: NotRequired[bool]
    paused: NotRequired[bool]
    symbol: NotRequired[str]
    valueLamports: str | None


class TokenLimit(TypedDict):
    amount: str
    windowSeconds: int


class TokenRule(TypedDict):
    buyLimit: NotRequired[LamportLimit]
    minSellPrice: NotRequired[str]
    mint: str
    spendLimit: NotRequired[TokenLimit]


class TokenVenue(TypedDict):
    against: str
    enabled: bool
    liquidity: str
    market: str
    programId: str
    tokens: str
    venue: str


class TradingRule(TypedDict):
    maxPriceImpactBps: NotRequired[int]
    maxSlippageBps: NotRequired[int]
    refuseTokensWith: NotRequired[list[str] | None]


class Webhook(TypedDict):
    createdAt: str
    events: NotRequired[list[str] | None]
    id: str
    lastDeliveredAt: NotRequired[str]
    lastError: NotRequired[str]
    lowLamports: NotRequired[str]
    secret: NotRequired[str]
    url: str


class WebhookSpec(TypedDict):
    events: NotRequired[list[str] | None]
    lowLamports: NotRequired[str]
    url: str


class WithdrawArgs(TypedDict):
    computeUnitLimit: NotRequired[int]
    computeUnitPriceMicroLamports: NotRequired[str]
    lamports: str
    transactionFormat: NotRequired[Literal["v0", "v1"]]


class ApprovalRule(TypedDict):
    aboveLamports: str
    window: NotRequired[LamportLimit]


class AuditLeaves(TypedDict):
    checkpoint: str
    key: str
    leaves: list[AuditLeaf] | None
    more: bool
    now: str
    owner: str
    retired: list[AuditRetirement] | None
    waitingSince: NotRequired[str]


class Batch(TypedDict):
    sandboxes: list[Spec] | None


class BuyArgs(TypedDict):
    computeUnitLimit: NotRequired[int]
    computeUnitPriceMicroLamports: NotRequired[str]
    function: Literal["buy"]
    input: BuyInput
    program: Literal["Pump.fun", "PumpSwap"]
    transactionFormat: NotRequired[Literal["v0", "v1"]]


class DeriveRequest(TypedDict):
    account: NotRequired[str]
    accounts: NotRequired[dict[str, str]]
    args: NotRequired[dict[str, Any]]
    instruction: NotRequired[str]
    mint: NotRequired[str]
    owner: NotRequired[str]
    program: NotRequired[str]
    seeds: NotRequired[list[Seed] | None]


class Detail(TypedDict):
    actions: list[str] | None
    archived: NotRequired[bool]
    balanceLamports: str | None
    createdAt: str
    exitsOnly: NotRequired[bool]
    id: str
    labels: NotRequired[list[str] | None]
    limits: list[LimitStatus] | None
    lossStop: NotRequired[str]
    name: str
    ownerAddress: str
    pauseReason: NotRequired[str]
    profit: NotRequired[Profit]
    rulesRevision: int
    snapshotLamports: NotRequired[str]
    status: str
    walletAddress: str


class Effects(TypedDict):
    accounts: list[str] | None
    events: list[Event] | None
    instructions: list[Instruction] | None
    logsTruncated: bool
    networkFeeLamports: str | None
    outflowLamports: str | None
    programs: list[ProgramRef] | None
    recipients: NotRequired[list[str] | None]
    senders: NotRequired[list[str] | None]
    solDelta: str | None
    tipLamports: NotRequired[str]
    tokenDeltas: list[TokenDelta] | None


class FleetHoldings(TypedDict):
    oldestSlot: int
    positions: int
    sandboxes: int
    sol: str
    tokens: list[FleetToken] | None
    unread: int


class Holdings(TypedDict):
    asOfSlot: int
    positions: list[Position] | None
    sol: str
    stale: NotRequired[bool]
    tokens: list[TokenHolding] | None
    warnings: NotRequired[list[str] | None]


class InstructionRequest(TypedDict):
    accounts: NotRequired[dict[str, str]]
    args: NotRequired[dict[str, Any]]
    instruction: str
    program: str
    remainingAccounts: NotRequired[list[RemainingAccount] | None]


class InvokeArgs(TypedDict):
    computeUnitLimit: NotRequired[int]
    computeUnitPriceMicroLamports: NotRequired[str]
    instructions: list[InstructionRequest]
    transactionFormat: NotRequired[Literal["v0", "v1"]]


class LendingArgs(TypedDict):
    computeUnitLimit: NotRequired[int]
    computeUnitPriceMicroLamports: NotRequired[str]
    function: Literal["deposit", "withdraw"]
    input: LendingInput
    program: Literal["Kamino Lending"]
    transactionFormat: NotRequired[Literal["v0", "v1"]]


class PageRulesSetMember(TypedDict):
    items: list[RulesSetMember] | None
    nextCursor: str | None


class PageSignedRules(TypedDict):
    items: list[SignedRules] | None
    nextCursor: str | None


class PageStateChange(TypedDict):
    items: list[StateChange] | None
    nextCursor: str | None


class PageSummary(TypedDict):
    items: list[Summary] | None
    nextCursor: str | None


class PageWebhook(TypedDict):
    items: list[Webhook] | None
    nextCursor: str | None


Preview = TypedDict(
    "Preview",
    {
        "accounts": list[str] | None,
        "computeUnits": int,
        "events": list[Event] | None,
        "exit": bool,
        "guardPipeline": str,
        "instructions": list[Instruction] | None,
        "logsTruncated": bool,
        "maxOutflowLamports": str,
        "needsApproval": NotRequired[bool],
        "networkFeeLamports": str | None,
        "outflowLamports": str | None,
        "pass": bool,
        "programs": list[ProgramRef] | None,
        "recipients": NotRequired[list[str] | None],
        "rentLockedLamports": str,
        "rentUnrecoverableLamports": str,
        "senders": NotRequired[list[str] | None],
        "solDelta": str | None,
        "tipLamports": NotRequired[str],
        "tokenDeltas": list[TokenDelta] | None,
        "warnings": NotRequired[list[str] | None],
    },
)


Quote = TypedDict(
    "Quote",
    {
        "amountIn": str,
        "amountOut": str,
        "fees": list[QuoteFee] | None,
        "from": str,
        "market": NotRequired[str],
        "minOut": str,
        "priceImpactBps": int,
        "programId": str,
        "to": str,
        "venue": str,
    },
)


class ReadScope(TypedDict):
    addresses: list[str] | None
    programs: list[ReadableProgram] | None


Report = TypedDict(
    "Report",
    {
        "by": str,
        "depositsPending": bool,
        "from": str | None,
        "rows": list[ReportRow] | None,
        "totals": Statement,
        "until": str | None,
        "warnings": list[str] | None,
    },
)


class Rules(TypedDict):
    approval: NotRequired[ApprovalRule]
    assertOnChain: NotRequired[bool]
    limits: NotRequired[Limits]
    onlyListedTokens: NotRequired[bool]
    programs: list[ProgramRule] | None
    tokens: NotRequired[list[TokenRule] | None]
    trading: NotRequired[TradingRule]
    transferAllowlist: list[str] | None
    version: int


class RulesDraft(TypedDict):
    changes: list[str] | None
    document: str
    message: str
    messageWithLimits: NotRequired[str]
    revision: int
    subject: RulesSubject
    unchanged: bool
    warnings: list[str] | None


class RulesSetDraft(TypedDict):
    changes: list[str] | None
    document: str
    message: str
    sandboxes: list[RulesSetMember] | None
    warnings: list[str] | None


class SellArgs(TypedDict):
    computeUnitLimit: NotRequired[int]
    computeUnitPriceMicroLamports: NotRequired[str]
    function: Literal["sell"]
    input: SellInput
    program: Literal["Pump.fun", "PumpSwap"]
    transactionFormat: NotRequired[Literal["v0", "v1"]]


class SwapAction(TypedDict):
    action: Literal["swap"]
    args: SwapArgs
    validForSeconds: NotRequired[int]


class Token(TypedDict):
    decimals: int
    extensions: list[str] | None
    freezeAuthority: NotRequired[str]
    mint: str
    mintAuthority: NotRequired[str]
    multiplier: NotRequired[float]
    name: NotRequired[str]
    nonTransferable: NotRequired[bool]
    paused: NotRequired[bool]
    permanentDelegate: NotRequired[str]
    programId: str
    supply: str
    symbol: NotRequired[str]
    traits: list[str] | None
    transferFeeBps: NotRequired[int]
    transferHook: NotRequired[str]
    venues: list[TokenVenue] | None


class WithdrawAction(TypedDict):
    action: Literal["withdraw"]
    args: WithdrawArgs
    validForSeconds: NotRequired[int]


class Approval(TypedDict):
    approvedAt: NotRequired[str]
    deadline: NotRequired[str]
    expected: Effects
    heldAt: NotRequired[str]
    reason: str
    rulesRevision: int
    signature: NotRequired[str]
    worstCase: dict[str, str]


Args = TypedDict(
    "Args",
    {
        "amount": NotRequired[str],
        "close": NotRequired[bool],
        "computeUnitLimit": NotRequired[int],
        "computeUnitPriceMicroLamports": NotRequired[str],
        "from": NotRequired[str],
        "function": NotRequired[str],
        "input": NotRequired[dict[str, Any]],
        "instructions": NotRequired[list[InstructionRequest] | None],
        "lamports": NotRequired[str],
        "minOut": NotRequired[str],
        "mint": NotRequired[str],
        "program": NotRequired[str],
        "slippageBps": NotRequired[str],
        "to": NotRequired[str],
        "tokenAccount": NotRequired[str],
        "transactionFormat": NotRequired[str],
    },
)


class BuyAction(TypedDict):
    action: Literal["call"]
    args: BuyArgs
    validForSeconds: NotRequired[int]


class InvokeAction(TypedDict):
    action: Literal["invoke"]
    args: InvokeArgs
    validForSeconds: NotRequired[int]


class LendingAction(TypedDict):
    action: Literal["call"]
    args: LendingArgs
    validForSeconds: NotRequired[int]


class Record(TypedDict):
    accounts: list[str] | None
    action: str
    agent: NotRequired[str]
    approval: NotRequired[Approval]
    code: NotRequired[
        Literal[
            "sandbox-action-not-granted",
            "sandbox-action-stale",
            "sandbox-api-unavailable",
            "sandbox-approval-denied",
            "sandbox-approval-exceeded",
            "sandbox-approval-lapsed",
            "sandbox-approval-void",
            "sandbox-grant-missing",
            "sandbox-guard-authority-change",
            "sandbox-guard-destination-not-allowed",
            "sandbox-guard-instruction-not-allowlisted",
            "sandbox-guard-insufficient-funds",
            "sandbox-guard-program-not-allowlisted",
            "sandbox-guard-trial-failed",
            "sandbox-guard-unavailable",
            "sandbox-idempotency-key-reused",
            "sandbox-instruction-not-allowlisted",
            "sandbox-intent-foreign-signer",
            "sandbox-intent-invalid",
            "sandbox-limit-budget",
            "sandbox-limit-fee",
            "sandbox-limit-per-action",
            "sandbox-limit-token",
            "sandbox-limit-window",
            "sandbox-none-granted",
            "sandbox-not-found",
            "sandbox-paused",
            "sandbox-program-not-allowlisted",
            "sandbox-rate-limited",
            "sandbox-read-out-of-scope",
            "sandbox-request-invalid",
            "sandbox-rules-missing",
            "sandbox-rules-unsigned",
            "sandbox-selection-required",
            "sandbox-trade-price-floor",
            "sandbox-trade-price-impact",
            "sandbox-trade-slippage",
            "sandbox-trade-token-refused",
            "sandbox-unauthorized",
        ]
    ]
    createdAt: str
    error: NotRequired[str]
    events: list[Event] | None
    finalized: bool
    guardPipeline: str | None
    id: str
    idempotencyKey: NotRequired[str]
    instructions: list[Instruction] | None
    logsTruncated: bool
    networkFeeLamports: str | None
    outflowLamports: str | None
    programs: list[ProgramRef] | None
    raw: NotRequired[Any]
    recipients: NotRequired[list[str] | None]
    refusal: NotRequired[Refusal]
    rentLamports: NotRequired[str]
    replayed: NotRequired[bool]
    request: NotRequired[Any]
    rule: NotRequired[str]
    sandboxId: NotRequired[str]
    sandboxName: NotRequired[str]
    senders: NotRequired[list[str] | None]
    signature: NotRequired[str]
    slot: NotRequired[int]
    solDelta: str | None
    source: NotRequired[str]
    status: Literal["queued", "held", "sent", "landed", "failed", "rejected", "expired"]
    timeline: NotRequired[Timeline]
    tipLamports: NotRequired[str]
    tokenDeltas: list[TokenDelta] | None
    venueFeeLamports: NotRequired[str]
    violation: NotRequired[Refusal]
    warnings: NotRequired[list[str] | None]


class SellAction(TypedDict):
    action: Literal["call"]
    args: SellArgs
    validForSeconds: NotRequired[int]


class Sweep(TypedDict):
    actions: list[Record] | None
    done: bool
    remaining: list[Leftover] | None


TypedAction: TypeAlias = SwapAction | BuyAction | SellAction | LendingAction | InvokeAction | WithdrawAction


class Action(TypedDict):
    action: str
    args: Args
    validForSeconds: NotRequired[int]


class ApprovalDraft(TypedDict):
    action: Record
    message: str
    subject: RulesSubject


class BatchOutcome(TypedDict):
    record: NotRequired[Record]
    refusal: NotRequired[Refusal]
    status: int


class BatchOutcomes(TypedDict):
    outcomes: list[BatchOutcome] | None


class BatchedAction(TypedDict):
    idempotencyKey: str
    request: TypedAction | Action
    sandbox: str


class FunctionGuide(TypedDict):
    example: Action
    input: dict[str, str]
    name: str
    summary: str


class Liquidation(TypedDict):
    actions: list[Record] | None
    done: bool
    error: NotRequired[str]
    id: str
    mayStillLand: NotRequired[list[str] | None]
    name: str
    remaining: list[Leftover] | None


class PageLiquidation(TypedDict):
    items: list[Liquidation] | None
    nextCursor: str | None


class PageRecord(TypedDict):
    items: list[Record] | None
    nextCursor: str | None


class ProgramGuide(TypedDict):
    functions: NotRequired[list[FunctionGuide] | None]
    instructions: list[InstructionGuide] | None
    markets: NotRequired[list[str] | None]
    name: str
    programId: str


class RulesGuide(TypedDict):
    baseline: list[ProgramGuide] | None
    notes: list[str] | None
    ownerAddress: str
    programs: list[ProgramGuide] | None
    signedRules: NotRequired[SignedRules]
    transferAllowlist: list[str] | None
    walletAddress: str
    withdraw: NotRequired[Action]


class ActionBatch(TypedDict):
    actions: list[BatchedAction] | None
