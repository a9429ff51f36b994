//go:build validator

package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/gagliardetto/solana-go"
	"github.com/gagliardetto/solana-go/programs/system"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/testenv"
	"paddock/internal/testkit/teststack"
	"paddock/internal/testkit/validator"
)

// ownValue matches the fields whose values belong to one chain: its slots, times, hashes and signatures, and bytes
// that hold those. Both chains must still have the field, with the same JSON type.
var ownValue = regexp.MustCompile(`\.(slot|contextSlot|parent|root|subscription|apiVersion|blockTime|blockhash|lastValidBlockHeight|signature|transactionIndex|` +
	`absoluteSlot|blockHeight|epoch|slotIndex|slotsInEpoch|transactionCount)$|\.transaction\.0$|` +
	`^(getSlot|getSlotLeader|getGenesisHash|getFirstAvailableBlock|requestAirdrop|sendTransaction (buy|failure)|slotSubscribe)\.result$`)

// ownText matches an event, which has its time in it, as a line of the logs or as the base58 data of a call.
// It also matches the detail of a decoder's error, which is in the words of a Rust library.
var ownText = regexp.MustCompile(`^(Program data: |8jV3ThAnvn|failed to deserialize \S+: ).*`)

type options = map[string]any

// An interview puts the same questions to a chain, about the same accounts, and keeps each field of the replies.
type interview struct {
	t          *testing.T
	url, wsURL string
	fields     map[string]string
	asked      map[string]bool
}

type interviewKeys struct{ trader, mint, creator, absent solana.PrivateKey }

// It is not parallel, and so runs first: other tests' trades would change the balances of Pump.fun's fee accounts.
func TestValidator_Replies_MatchTheLocalChains(t *testing.T) {
	key := func() solana.PrivateKey { return solana.NewWallet().PrivateKey }
	keys := interviewKeys{key(), key(), key(), key()}
	agave := interview{t, validator.URL, validator.WSURL, map[string]string{}, map[string]bool{}}
	agave.conduct(wayOutStack(t).ChainFor(t).Outsider, keys)
	chain := validator.Shared(t).Twin(t)
	local := interview{t, chain.URL(), chain.WSURL(), map[string]string{}, map[string]bool{}}
	local.conduct(chain.Outsider, keys)

	all := maps.Clone(agave.fields)
	maps.Copy(all, local.fields)
	for _, field := range slices.Sorted(maps.Keys(all)) {
		if agave.fields[field] != local.fields[field] {
			t.Errorf("%s\n  Agave: %.300s\n  local: %.300s", field, agave.fields[field], local.fields[field])
		}
	}
	t.Logf("compared %d fields of %d methods", len(all), len(agave.asked))
	for _, method := range calledMethods(t) {
		assert.True(t, agave.asked[method], "chain/rpc calls %s, which is not compared", method)
	}
}

// calledMethods reads the client's constants, so that a new method cannot go uncompared.
func calledMethods(t *testing.T) (methods []string) {
	files, err := filepath.Glob(filepath.Join(testenv.Root(t), "chain", "rpc", "*.go"))
	require.NoError(t, err)
	for _, file := range files {
		source, err := os.ReadFile(file)
		require.NoError(t, err)
		for _, match := range regexp.MustCompile(`\bmethod[A-Z]\w* += "(\w+)"`).FindAllSubmatch(source, -1) {
			methods = append(methods, string(match[1]))
		}
	}
	require.Contains(t, methods, "sendTransaction")
	return methods
}

func (i interview) conduct(outsider *localnet.Outsider, keys interviewKeys) {
	trader, absent := keys.trader.PublicKey(), keys.absent.PublicKey()
	mint, err := outsider.CreateCoin(localnet.CoinOptions{Token2022: true, Mint: keys.mint, Creator: keys.creator.PublicKey()})
	require.NoError(i.t, err)
	_, err = outsider.Airdrop(trader, teststack.SOL)
	require.NoError(i.t, err)
	buy, err := outsider.BuyInstructions(mint, trader, 1_000_000_000, teststack.SOL/2)
	require.NoError(i.t, err)
	overdraw := []solana.Instruction{system.NewTransferInstruction(2*teststack.SOL, trader, absent).Build()}
	tokens := buy[0].Accounts()[1].PublicKey

	i.askAboutTransactions("buy", buy, keys.trader, tokens)
	i.askAboutTransactions("failure", overdraw, keys.trader, absent)
	i.simulate("no payer", i.sign([]solana.Instruction{system.NewTransferInstruction(1, absent, trader).Build()}, keys.absent), absent)
	i.askAboutAccounts(trader, tokens, mint, absent)
	i.askAboutTheCluster(absent)
	i.subscribe()
}

func (i interview) askAboutTransactions(name string, instructions []solana.Instruction, payer solana.PrivateKey, other solana.PublicKey) {
	tx := i.sign(instructions, payer)
	i.simulate(name, tx, payer.PublicKey(), other)
	signature := tx.Signatures[0]
	isAt := func(commitment string) bool {
		var landed struct{ Slot uint64 }
		witness{i.t, i.url}.ask(&landed, "getTransaction", signature, options{"commitment": commitment})
		return landed.Slot > 0
	}
	// Without retries a validator can lose a send, so it is repeated, as a worker does.
	var sent time.Time
	testenv.Eventually(i.t, "the transaction to land", func() bool {
		if time.Since(sent) > 2*time.Second {
			sent = time.Now()
			i.ask("sendTransaction", name, tx.MustToBase64(), options{"skipPreflight": true, "maxRetries": 0, "encoding": "base64"})
		}
		return isAt("confirmed")
	})
	testenv.Eventually(i.t, "the transaction to be finalized", func() bool { return isAt("finalized") })
	read := options{"commitment": "confirmed", "encoding": "base64", "maxSupportedTransactionVersion": 1}
	i.ask("getTransaction", name, signature, read)
	i.ask("getTransaction", "unknown", solana.Signature{1}, read)
	for _, search := range []bool{false, true} {
		i.ask("getSignatureStatuses", fmt.Sprint(name, " ", search), []solana.Signature{signature, {1}}, options{"searchTransactionHistory": search})
	}
	i.ask("getSignaturesForAddress", name, payer.PublicKey(), options{"commitment": "confirmed", "limit": 10})
	i.ask("getSignaturesForAddress", "before "+name, payer.PublicKey(), options{"commitment": "confirmed", "limit": 1, "before": signature})
	i.ask("getSignaturesForAddress", "before unknown", payer.PublicKey(), options{"commitment": "confirmed", "before": solana.Signature{1}})
}

func (i interview) askAboutAccounts(trader, tokens, mint, absent solana.PublicKey) {
	read := options{"commitment": "confirmed", "encoding": "base64"}
	i.ask("getMultipleAccounts", "", []solana.PublicKey{trader, tokens, mint, absent}, read)
	i.ask("getMultipleAccounts", "too many", slices.Repeat([]solana.PublicKey{trader}, 101), read)
	i.ask("getMultipleAccounts", "too early", []solana.PublicKey{trader}, options{"commitment": "confirmed", "minContextSlot": 1 << 40})
	for _, program := range []solana.PublicKey{solana.TokenProgramID, solana.Token2022ProgramID} {
		i.ask("getTokenAccountsByOwner", program.String(), trader, options{"programId": program}, read)
	}
	i.ask("getProgramAccounts", "", localnet.PumpProgram, options{
		"commitment": "confirmed", "encoding": "base64", "withContext": true,
		"filters": []options{{"memcmp": options{"offset": 8, "bytes": trader}}},
	})
	i.ask("getMinimumBalanceForRentExemption", "", 165)
}

func (i interview) askAboutTheCluster(absent solana.PublicKey) {
	for _, method := range []string{"getSlot", "getSlotLeader", "getEpochInfo", "getLatestBlockhash"} {
		i.ask(method, "", options{"commitment": "confirmed"})
	}
	i.ask("getGenesisHash", "")
	i.ask("getFirstAvailableBlock", "")
	i.ask("getRecentPrioritizationFees", "", []solana.PublicKey{absent})
	i.ask("getPriorityFeeEstimate", "only providers have it", options{})
	i.ask("sendTransaction", "garbage", "AAAA", options{"skipPreflight": true, "encoding": "base64"})
	i.ask("requestAirdrop", "", absent, teststack.SOL)
}

func (i interview) subscribe() {
	ctx := teststack.Context(i.t)
	socket, _, err := websocket.Dial(ctx, i.wsURL, nil)
	require.NoError(i.t, err)
	defer func() { _ = socket.CloseNow() }()
	require.NoError(i.t, socket.Write(ctx, websocket.MessageText, []byte(`{"jsonrpc":"2.0","id":1,"method":"slotSubscribe"}`)))
	for _, name := range []string{"slotSubscribe", "slotNotification"} {
		_, message, err := socket.Read(ctx)
		require.NoError(i.t, err)
		i.keep(name, i.decode(message))
	}
	i.asked["slotSubscribe"] = true
}

func (i interview) sign(instructions []solana.Instruction, payer solana.PrivateKey) *solana.Transaction {
	tx, err := validator.Sign(teststack.Context(i.t), i.url, instructions, payer)
	require.NoError(i.t, err)
	return tx
}

func (i interview) simulate(name string, tx *solana.Transaction, accounts ...solana.PublicKey) {
	i.ask("simulateTransaction", name, tx.MustToBase64(), options{
		"commitment": "confirmed", "encoding": "base64", "sigVerify": false, "replaceRecentBlockhash": true, "innerInstructions": true,
		"accounts": options{"addresses": accounts, "encoding": "base64"},
	})
}

func (i interview) ask(method, variant string, params ...any) {
	var text []byte
	// Under Alpenglow, Agave can fail to read a block that it has only just called finalized.
	testenv.Eventually(i.t, "the node to read its blocks", func() bool {
		var err error
		text, err = validator.Call(teststack.Context(i.t), i.url, method, params...)
		require.NoError(i.t, err, method)
		return !bytes.Contains(text, []byte("slot unavailable"))
	})
	reply := i.decode(text)
	// This list has an entry for each recent block, so the first stands for all.
	if fees, _ := reply["result"].([]any); method == "getRecentPrioritizationFees" && len(fees) > 0 {
		reply["result"] = fees[:1]
	}
	i.asked[method] = true
	i.keep(strings.TrimSpace(method+" "+variant), reply)
}

func (i interview) decode(text []byte) (reply map[string]any) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	require.NoError(i.t, decoder.Decode(&reply))
	return reply
}

func (i interview) keep(path string, value any) {
	switch value := value.(type) {
	case map[string]any:
		i.fields[path] = "an object"
		for name, member := range value {
			i.keep(path+"."+name, member)
		}
	case []any:
		i.fields[path] = fmt.Sprintf("a list of %d", len(value))
		for index, item := range value {
			i.keep(fmt.Sprint(path, ".", index), item)
		}
	default:
		i.fields[path] = fmt.Sprintf("%T", value)
		if !ownValue.MatchString(path) {
			i.fields[path] += " " + ownText.ReplaceAllString(fmt.Sprint(value), "$1")
		}
	}
}
