package localnet_test

import (
	"encoding/base64"
	"math/rand/v2"
	"testing"

	"github.com/gagliardetto/solana-go"
	computebudget "github.com/gagliardetto/solana-go/programs/compute-budget"
	"github.com/stretchr/testify/require"

	"paddock/internal/dev/localnet"
	"paddock/internal/dev/localnet/internal/wire"
	"paddock/internal/testkit/localnettest"
)

func TestChain_SendTransaction_LandsOnceAndPassesEachCommitment(t *testing.T) {
	t.Parallel()
	n, to := still(t, localnet.Config{}), newAddress()
	tx := n.transfer(to, sol)
	n.send(tx).has(t, object{"result": tx.signature})
	n.push(tx)
	n.status(tx, true).has(t, object{"result.value.0": nil})
	n.call("getBalance", to, confirmed).has(t, object{"result.value": 0, "result.context.slot": n.Slot()})

	n.advance(1)
	n.status(tx, false).has(t, object{"result.value.0.confirmationStatus": `"confirmed"`, "result.value.0.slot": n.Slot(), "result.value.0.err": nil})
	n.call("getBalance", to, confirmed).has(t, object{"result.value": sol, "result.context.slot": n.Slot()})
	n.call("getBalance", to).has(t, object{"result.value": 0})
	n.call("getTransaction", tx.signature).has(t, object{"result": nil})
	n.call("getTransaction", tx.signature, confirmed).has(t, object{
		"result.meta.fee": baseFee, "result.meta.postBalances": []uint64{99*sol - baseFee, sol, 1},
		"result.version": `"legacy"`, "result.transaction": []string{tx.text, "base64"},
	})
	n.send(tx).has(t, object{"error.code": -32002, "error.data.err": `"AlreadyProcessed"`})
	n.push(tx)

	n.advance(localnet.DefaultFinality)
	n.status(tx, false).has(t, object{"result.value.0.confirmationStatus": `"finalized"`, "result.value.0.confirmations": nil})
	n.call("getBalance", to).has(t, object{"result.value": sol})

	n.advance(500)
	n.status(tx, false).has(t, object{"result.value.0": nil})
	n.status(tx, true).has(t, object{"result.value.0.confirmationStatus": `"finalized"`})
	require.Equal(t, sol, n.Balance(to))
}

func TestChain_SendTransaction_ExpiresAfterTheBlockPastLastValid(t *testing.T) {
	t.Parallel()
	n := still(t, localnet.Config{})
	inTime, late := n.transfer(newAddress(), sol), n.transfer(newAddress(), sol)
	blockhash, _ := n.LatestBlockhash()
	n.advance(144)
	n.simulate(inTime, object{}).has(t, object{"result.value.err": nil})
	n.advance(1)
	n.send(inTime).has(t, object{"error.data.err": `"BlockhashNotFound"`})
	n.simulate(inTime, object{"replaceRecentBlockhash": true}).has(t, object{"result.value.err": nil})
	n.advance(5)
	n.call("isBlockhashValid", blockhash, confirmed).has(t, object{"result.value": true})

	require.Equal(t, inTime.lastValid+1, n.land(inTime).BlockHeight)
	n.call("isBlockhashValid", blockhash, confirmed).has(t, object{"result.value": false})
	require.Nil(t, n.land(late))
}

func TestChain_SendTransaction_ChargesOnlyWhatLoads(t *testing.T) {
	t.Parallel()
	n := still(t, localnet.Config{})
	poor, empty := n, n
	poor.wallet, empty.wallet = localnettest.Wallet(t, n.Chain, n.Rent(0)+1), solana.NewWallet().PrivateKey
	forged := n.transfer(newAddress(), sol)
	raw, _ := base64.StdEncoding.DecodeString(forged.text)
	raw[len(raw)-8]++
	forged.text = base64.StdEncoding.EncodeToString(raw)

	for _, c := range []struct {
		tx    signed
		err   string
		lands bool
	}{
		{n.transfer(newAddress(), 1000*sol), `{"InstructionError":[0,{"Custom":1}]}`, true},
		{n.transfer(newAddress(), 1), `{"InsufficientFundsForRent":{"account_index":1}}`, true},
		{n.sign([]solana.Instruction{solana.NewInstruction(solana.SystemProgramID, nil, []byte{9})}), `{"InstructionError":[0,"InvalidInstructionData"]}`, true},
		{n.sign([]solana.Instruction{solana.NewInstruction(newAddress(), nil, nil)}), `"InvalidProgramForExecution"`, true},
		{poor.transfer(n.Faucet(), 1), `{"InsufficientFundsForRent":{"account_index":0}}`, false},
		{empty.transfer(n.Faucet(), 1), `"AccountNotFound"`, false},
		{forged, `"SignatureFailure"`, false},
	} {
		refusal, honest := n.send(c.tx), n.transfer(newAddress(), sol)
		refusal.has(t, object{"error.code": -32002, "error.data.err": c.err})
		require.Equal(t, c.lands, refusal.at("error.data.fee") != "null", c.err)
		n.push(honest)
		landed := n.land(c.tx)
		require.NotNil(t, n.landed(honest))
		require.Equal(t, c.lands, landed != nil, c.err)
		if c.lands {
			require.Equal(t, c.err, landed.Err)
			require.EqualValues(t, -baseFee, landed.LamportChange(n.wallet.PublicKey()), c.err)
			n.status(c.tx, false).has(t, object{"result.value.0.status.Err": c.err})
		}
	}
}

func TestChain_SendTransaction_ChargesPriorityFeesAsQuoted(t *testing.T) {
	t.Parallel()
	n := still(t, localnet.Config{})
	price, limit := computebudget.NewSetComputeUnitPriceInstruction(1_500_001).Build(), computebudget.NewSetComputeUnitLimitInstruction(1000).Build()
	config := solana.TransactionConfig{}.WithPriorityFee(777).WithComputeUnitLimit(1000).WithLoadedAccountsDataSizeLimit(1 << 20)
	for fee, tx := range map[uint64]signed{
		baseFee + 1501: n.sign([]solana.Instruction{price, limit, n.pay(newAddress(), sol)}),
		baseFee + 9001: n.sign([]solana.Instruction{price, n.pay(newAddress(), sol)}),
		baseFee + 777:  n.sign([]solana.Instruction{n.pay(newAddress(), sol)}, solana.TransactionV1Config(config)),
	} {
		raw, _ := base64.StdEncoding.DecodeString(tx.text)
		parsed, err := wire.Parse(raw)
		require.NoError(t, err)
		n.call("getFeeForMessage", parsed.Message, confirmed).has(t, object{"result.value": fee})
		n.simulate(tx, object{}).has(t, object{"result.value.fee": fee})
		require.Equal(t, -int64(sol+fee), n.land(tx).LamportChange(n.wallet.PublicKey()))
		if parsed.Version == 1 {
			n.call("getTransaction", tx.signature, object{"commitment": "confirmed", "maxSupportedTransactionVersion": 0}).has(t, object{"error.code": -32015})
			n.call("getTransaction", tx.signature, object{"commitment": "confirmed", "maxSupportedTransactionVersion": 1}).
				has(t, object{"result.version": 1, "result.transaction.message.transactionConfig.priorityFee": 777})
		}
	}
}

// lookupTable makes a table with the real program.
func (n node) lookupTable(entry solana.PublicKey) solana.PublicKey {
	authority, slot := n.wallet.PublicKey(), *new(wire.Writer).U64(n.Slot())
	table, bump, err := solana.FindProgramAddress([][]byte{authority[:], slot}, solana.AddressLookupTableProgramID)
	require.NoError(n, err)
	accounts := solana.AccountMetaSlice{solana.Meta(table).WRITE(), solana.Meta(authority).SIGNER(), solana.Meta(authority).SIGNER().WRITE(), solana.Meta(solana.SystemProgramID)}
	_, err = n.Send([]solana.Instruction{
		solana.NewInstruction(solana.AddressLookupTableProgramID, accounts, *new(wire.Writer).U32(0).Raw(slot...).Raw(bump)),
		solana.NewInstruction(solana.AddressLookupTableProgramID, accounts, *new(wire.Writer).U32(2).U64(1).Key(entry)),
	}, n.wallet)
	require.NoError(n, err)
	n.advance(1)
	return table
}

func TestChain_SendTransaction_ResolvesLookupTables(t *testing.T) {
	t.Parallel()
	n, to := still(t, localnet.Config{}), newAddress()
	through := func(table solana.PublicKey) signed {
		return n.sign([]solana.Instruction{n.pay(to, sol)}, solana.TransactionAddressTables(map[solana.PublicKey]solana.PublicKeySlice{table: {to}}))
	}
	n.send(through(newAddress())).has(t, object{"error.code": -32602})

	tx := through(n.lookupTable(to))
	n.simulate(tx, object{}).has(t, object{"result.value.loadedAddresses.writable.0": to, "result.value.postBalances.2": sol})
	require.EqualValues(t, sol, n.land(tx).LamportChange(to))
	n.call("getTransaction", tx.signature, object{"commitment": "confirmed"}).has(t, object{"error.code": -32015})
	n.call("getTransaction", tx.signature, confirmed).has(t, object{"result.version": 0, "result.meta.loadedAddresses.writable.0": to})
	n.call("getSignaturesForAddress", to, confirmed).has(t, object{"result.0.signature": tx.signature})
}

// LiteSVM aborts its process on bytes that it cannot decode, so nothing of the kind may reach it.
func TestChain_SimulateTransaction_SurvivesMangledBytes(t *testing.T) {
	t.Parallel()
	n, to := still(t, localnet.Config{}), newAddress()
	pay := []solana.Instruction{n.pay(to, sol)}
	config := solana.TransactionConfig{}.WithPriorityFee(1).WithComputeUnitLimit(1000).WithLoadedAccountsDataSizeLimit(1 << 20).WithHeapSize(1 << 15)
	tables := solana.TransactionAddressTables(map[solana.PublicKey]solana.PublicKeySlice{n.lookupTable(to): {to}})
	random := rand.New(rand.NewPCG(1, 2))
	for _, tx := range []signed{n.sign(pay), n.sign(pay, tables), n.sign(pay, solana.TransactionV1Config(config))} {
		raw, _ := base64.StdEncoding.DecodeString(tx.text)
		var batch []object
		for i := range raw {
			mangled := [][]byte{raw[:i]}
			for _, value := range []byte{0, 0x80, 0xff, raw[i] + 1, byte(random.Uint32())} {
				mangled = append(mangled, append(append(raw[:i:i], value), raw[i+1:]...))
			}
			for _, bytes := range mangled {
				batch = append(batch, call("simulateTransaction", bytes, object{"encoding": "base64", "commitment": "confirmed", "replaceRecentBlockhash": true}))
			}
		}
		_, body, err := n.post(t.Context(), encode(batch))
		require.NoError(t, err)
		require.NotContains(t, string(body), "-32603")
		require.Empty(t, n.land(tx).Err)
	}
}
