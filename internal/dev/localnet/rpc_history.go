package localnet

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/gagliardetto/solana-go"

	"paddock/internal/dev/localnet/internal/ledger"
	"paddock/internal/dev/localnet/internal/render"
	"paddock/internal/dev/localnet/internal/wire"
)

// statusCacheBlocks is how many finalized blocks a node remembers without searching its history.
const statusCacheBlocks = 300

var errNoHistory = failure(codeNoHistory, "Transaction history is not available from this node")

// find looks up a transaction that the node can see at the commitment.
func (r *request) find(signature solana.Signature) (entry ledger.Entry, block ledger.Block, ok bool) {
	position, ok := r.chain.ledger.Position(signature)
	if !ok {
		return entry, block, false
	}
	entry = r.chain.ledger.Entries()[position]
	block = r.chain.ledger.BlockOf(entry)
	return entry, block, block.Slot <= r.at.Slot && block.Slot >= r.faults.PrunedBefore
}

func (r *request) confirmationStatus(block ledger.Block) string {
	if block.Slot <= r.final.Slot {
		return `"finalized"`
	}
	return `"confirmed"`
}

func (r *request) getSignatureStatuses() error {
	const maxSignatures = 256
	signatures, err := listParam[solana.Signature](r, maxSignatures)
	if err != nil {
		return err
	}
	if r.SearchTransactionHistory && r.faults.NoHistory {
		return errNoHistory
	}
	r.chain.mu.RLock()
	defer r.chain.mu.RUnlock()
	if err := r.locate(cmp.Or(r.Commitment, "processed")); err != nil {
		return err
	}
	render.List(r.value(), signatures, func(_ int, signature solana.Signature) {
		entry, block, ok := r.find(signature)
		if !ok || r.faults.NullStatuses || !r.SearchTransactionHistory && block.Height+statusCacheBlocks <= r.final.Height {
			r.out.S("null")
			return
		}
		if r.out.S(`{"slot":`).U(block.Slot).S(`,"confirmations":`); block.Slot <= r.final.Slot {
			r.out.S("null")
		} else {
			r.out.U(r.newest.Height - block.Height)
		}
		r.out.S(",").Status(entry.Err).S(`,"confirmationStatus":`).S(r.confirmationStatus(block)).S("}")
	}).S("}")
	return nil
}

func (r *request) checkHistory() error {
	if r.faults.NoHistory {
		return errNoHistory
	}
	if r.Commitment == "processed" {
		return invalid("Method does not support commitment below `confirmed`")
	}
	return nil
}

func (r *request) getTransaction() error {
	var signature solana.Signature
	if err := cmp.Or(r.param(0, &signature), r.checkHistory()); err != nil {
		return err
	}
	if !slices.Contains([]string{"", "json", "jsonParsed", "base64", "base58"}, r.Encoding) {
		return invalid("Invalid params: unknown variant `%s`", r.Encoding)
	}
	entry, block, ok := r.find(signature)
	if !ok || r.faults.NullTransactions {
		r.out.S("null")
		return nil
	}
	receipt, err := r.chain.ledger.Receipt(entry)
	if err != nil {
		return err
	}
	r.out.S(`{"slot":`).U(block.Slot).S(`,"blockTime":`).U(uint64(block.Time))
	r.out.S(`,"transactionIndex":`).I(r.chain.ledger.IndexInBlock(entry))
	if err := r.transactionVersion(receipt.Tx.Version); err != nil {
		return err
	}
	if slices.Contains(r.faults.Unreadable, signature) {
		r.out.S(`,"transaction":`).Base64(receipt.Tx.Raw[:len(receipt.Tx.Raw)/2]).S(`,"meta":{"fee":"unreadable"}}`)
		return nil
	}
	cost := costOf(receipt.Tx, int(receipt.Outcome.Units), receipt.Outcome.LoadedSize)
	r.out.S(`,"transaction":`).Transaction(receipt.Tx, r.Encoding).S(`,"meta":`).Meta(receipt, cost, r.Encoding == "jsonParsed").S("}")
	return nil
}

func (r *request) transactionVersion(version int) error {
	switch supported := r.MaxSupportedTransactionVersion; {
	case version != wire.Legacy && (supported == nil || *supported < version):
		return failure(codeUnsupportedVersion, "Transaction version (%d) is not supported by the requesting client. Please try the "+
			`request again with the following configuration parameter: "maxSupportedTransactionVersion": %[1]d`, version)
	case version != wire.Legacy:
		r.out.S(`,"version":`).I(version)
	case supported != nil:
		r.out.S(`,"version":"legacy"`)
	}
	return nil
}

func (r *request) getSignaturesForAddress() error {
	address, err := r.addressParam()
	if err = cmp.Or(err, r.checkHistory()); err != nil {
		return err
	}
	page, err := r.historyPage(r.chain.ledger.Naming(address))
	if err != nil {
		return err
	}
	render.List(r.out, page, func(_ int, entry ledger.Entry) {
		block := r.chain.ledger.BlockOf(entry)
		r.out.S(`{"signature":`).Signature(entry.Signature).S(`,"slot":`).U(block.Slot).S(`,"blockTime":`).U(uint64(block.Time))
		r.out.S(`,"transactionIndex":`).I(r.chain.ledger.IndexInBlock(entry))
		r.out.S(`,"err":`).S(entry.Err.JSON()).S(`,"confirmationStatus":`).S(r.confirmationStatus(block)).S(`,"memo":`)
		err = cmp.Or(err, r.memo(entry))
		r.out.S("}")
	})
	return err
}

// historyPage picks, newest first, the entries between the cursors.
func (r *request) historyPage(positions []uint32) ([]ledger.Entry, error) {
	const maxLimit = 1000
	limit := *cmp.Or(r.Limit, new(maxLimit))
	if limit < 1 || limit > maxLimit {
		return nil, invalid("Invalid limit; max %d", maxLimit)
	}
	before, beforeErr := r.cursor(r.Before, r.at.TransactionCount())
	until, untilErr := r.cursor(r.Until, -1)
	if err := cmp.Or(beforeErr, untilErr); err != nil {
		return nil, err
	}
	end, _ := slices.BinarySearch(positions, uint32(before))
	var page []ledger.Entry
	for _, position := range slices.Backward(positions[:end]) {
		entry := r.chain.ledger.Entries()[position]
		if len(page) == limit || int(position) <= until || r.chain.ledger.BlockOf(entry).Slot < r.faults.PrunedBefore {
			break
		}
		page = append(page, entry)
	}
	return page, nil
}

func (r *request) cursor(signature *solana.Signature, fallback int) (int, error) {
	if signature == nil {
		return fallback, nil
	}
	if _, _, ok := r.find(*signature); !ok {
		return 0, failure(codeUnknownCursor, "Transaction %s not found", signature)
	}
	position, _ := r.chain.ledger.Position(*signature)
	return int(position), nil
}

func (r *request) memo(entry ledger.Entry) error {
	receipt, err := r.chain.ledger.Receipt(entry)
	if err != nil {
		return err
	}
	texts := memos(receipt.Tx)
	if len(texts) == 0 {
		r.out.S("null")
		return nil
	}
	for i, text := range texts {
		if texts[i] = fmt.Sprintf("[%d] %s", len(text), text); !utf8.ValidString(text) {
			texts[i] = fmt.Sprintf("[%d] (unparseable)", len(text))
		}
	}
	r.out.Text([]byte(strings.Join(texts, "; ")))
	return nil
}
