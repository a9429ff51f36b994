package sandbox

import (
	"fmt"
	"maps"
	"slices"
)

// Code names the reason for a refusal.
type Code string

// The refusal codes.
const (
	CodeProgramNotAllowlisted          Code = "sandbox-program-not-allowlisted"
	CodeGuardProgramNotAllowlisted     Code = "sandbox-guard-program-not-allowlisted"
	CodeInstructionNotAllowlisted      Code = "sandbox-instruction-not-allowlisted"
	CodeGuardInstructionNotAllowlisted Code = "sandbox-guard-instruction-not-allowlisted"
	CodeDestinationNotAllowed          Code = "sandbox-guard-destination-not-allowed"
	CodeAuthorityChange                Code = "sandbox-guard-authority-change"
	CodeLimitWindow                    Code = "sandbox-limit-window"
	CodeLimitPerAction                 Code = "sandbox-limit-per-action"
	CodeLimitToken                     Code = "sandbox-limit-token"
	CodeLimitFee                       Code = "sandbox-limit-fee"
	CodeLimitBudget                    Code = "sandbox-limit-budget"
	CodeTradeSlippage                  Code = "sandbox-trade-slippage"
	CodeTradePriceImpact               Code = "sandbox-trade-price-impact"
	CodeTradePriceFloor                Code = "sandbox-trade-price-floor"
	CodeTradeTokenRefused              Code = "sandbox-trade-token-refused"
	CodeApprovalDenied                 Code = "sandbox-approval-denied"
	CodeApprovalLapsed                 Code = "sandbox-approval-lapsed"
	CodeApprovalVoid                   Code = "sandbox-approval-void"
	CodeApprovalExceeded               Code = "sandbox-approval-exceeded"
	CodeTrialFailed                    Code = "sandbox-guard-trial-failed"
	CodeInsufficientFunds              Code = "sandbox-guard-insufficient-funds"
	CodeActionNotGranted               Code = "sandbox-action-not-granted"
	CodeGrantMissing                   Code = "sandbox-grant-missing"
	CodePaused                         Code = "sandbox-paused"
	CodeRulesMissing                   Code = "sandbox-rules-missing"
	CodeRulesUnsigned                  Code = "sandbox-rules-unsigned"
	CodeIntentInvalid                  Code = "sandbox-intent-invalid"
	CodeForeignSigner                  Code = "sandbox-intent-foreign-signer"
	CodeRequestInvalid                 Code = "sandbox-request-invalid"
	CodeIdempotencyKeyReused           Code = "sandbox-idempotency-key-reused"
	CodeGuardUnavailable               Code = "sandbox-guard-unavailable"
	CodeActionStale                    Code = "sandbox-action-stale"
	CodeRateLimited                    Code = "sandbox-rate-limited"
	CodeAPIUnavailable                 Code = "sandbox-api-unavailable"
	CodeReadOutOfScope                 Code = "sandbox-read-out-of-scope"
	CodeUnauthorized                   Code = "sandbox-unauthorized"
	CodeNotFound                       Code = "sandbox-not-found"
	CodeSelectionRequired              Code = "sandbox-selection-required"
	CodeNoneGranted                    Code = "sandbox-none-granted"
)

// How a retryable refusal is retried.
const (
	// RetrySameKey means that nothing was recorded, or that the outcome is unknown: send the same request again.
	RetrySameKey = "sameKey"
	// RetryNewKey means that the refusal is recorded under the key: ask again under a new one.
	RetryNewKey = "newKey"
)

type codeFacts struct {
	rule      string
	retryable bool
}

var codes = map[Code]codeFacts{
	CodeProgramNotAllowlisted:          {rule: "program-allowlist"},
	CodeGuardProgramNotAllowlisted:     {rule: "program-allowlist"},
	CodeInstructionNotAllowlisted:      {rule: "instruction-allowlist"},
	CodeGuardInstructionNotAllowlisted: {rule: "instruction-allowlist"},
	CodeDestinationNotAllowed:          {rule: "transfer-allowlist"},
	CodeAuthorityChange:                {rule: "no-authority-change"},
	CodeLimitWindow:                    {rule: "window-cap"},
	CodeLimitPerAction:                 {rule: "outflow-cap"},
	CodeLimitToken:                     {rule: "token-cap"},
	CodeLimitFee:                       {rule: "fee-cap"},
	CodeLimitBudget:                    {rule: "shared-budget"},
	CodeTradeSlippage:                  {rule: "trade-quality"},
	CodeTradePriceImpact:               {rule: "trade-quality"},
	CodeTradePriceFloor:                {rule: "trade-quality"},
	CodeTradeTokenRefused:              {rule: "trade-quality"},
	CodeApprovalDenied:                 {rule: "approval"},
	CodeApprovalLapsed:                 {rule: "approval"},
	CodeApprovalVoid:                   {rule: "approval"},
	CodeApprovalExceeded:               {rule: "approval"},
	CodeTrialFailed:                    {rule: "trial-run"},
	CodeInsufficientFunds:              {rule: "trial-run"},
	CodeActionNotGranted:               {rule: "session-grant"},
	CodeGrantMissing:                   {rule: "session-grant"},
	CodePaused:                         {rule: "sandbox-state"},
	CodeRulesMissing:                   {rule: "sandbox-state"},
	CodeRulesUnsigned:                  {rule: "sandbox-state"},
	CodeIntentInvalid:                  {rule: "request"},
	CodeForeignSigner:                  {rule: "request"},
	CodeRequestInvalid:                 {rule: "request"},
	CodeIdempotencyKeyReused:           {rule: "request"},
	CodeGuardUnavailable:               {retryable: true},
	CodeActionStale:                    {retryable: true},
	CodeRateLimited:                    {retryable: true},
	CodeAPIUnavailable:                 {retryable: true},
	CodeReadOutOfScope:                 {rule: "read-scope"},
	CodeUnauthorized:                   {},
	CodeNotFound:                       {},
	CodeSelectionRequired:              {},
	CodeNoneGranted:                    {},
}

// Codes lists every refusal code, in order of name.
func Codes() []Code { return slices.Sorted(maps.Keys(codes)) }

// Rule names the rule that the code enforces, or is empty.
func (c Code) Rule() string { return codes[c].rule }

// Refusal says why a request was not carried out, and what to change. It is an error.
type Refusal struct {
	Code      Code   `json:"code"`
	Rule      string `json:"rule,omitempty"`
	Message   string `json:"error"`
	Hint      string `json:"hint"`
	Retryable bool   `json:"retryable"`
	RetryWith string `json:"retryWith,omitempty"`
	ActionID  string `json:"actionId,omitempty"`
	Replayed  bool   `json:"replayed,omitempty"`

	Program           string   `json:"program,omitempty"`
	Instruction       string   `json:"instruction,omitempty"`
	Mint              string   `json:"mint,omitempty"`
	Destination       string   `json:"destination,omitempty"`
	Attempted         *Amount  `json:"attempted,omitempty"`
	Cap               *Amount  `json:"cap,omitempty"`
	Remaining         *Amount  `json:"remaining,omitempty"`
	BalanceLamports   *Amount  `json:"balanceLamports,omitempty"`
	ShortfallLamports *Amount  `json:"shortfallLamports,omitempty"`
	MissingAccounts   []string `json:"missingAccounts,omitempty"`
	Logs              []string `json:"logs,omitempty"`
	RetryAfterSeconds int      `json:"retryAfterSeconds,omitempty"`
}

// Refuse makes a refusal with the code's rule. The message is a sentence.
func Refuse(code Code, format string, args ...any) *Refusal {
	facts := codes[code]
	refusal := &Refusal{Code: code, Rule: facts.rule, Message: fmt.Sprintf(format, args...), Retryable: facts.retryable}
	if facts.retryable {
		refusal.RetryWith = RetrySameKey
	}
	return refusal
}

// WithHint sets what the caller should change, and returns the refusal.
func (r *Refusal) WithHint(format string, args ...any) *Refusal {
	r.Hint = fmt.Sprintf(format, args...)
	return r
}

func (r *Refusal) Error() string { return string(r.Code) + ": " + r.Message }
