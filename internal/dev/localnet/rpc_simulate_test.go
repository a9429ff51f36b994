package localnet_test

import (
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"

	"paddock/internal/dev/localnet"
)

func TestChain_SimulateTransaction_ShowsCallsBalancesAndState(t *testing.T) {
	t.Parallel()
	n := still(t, localnet.Config{})
	owner := n.wallet.PublicKey()
	mint, err := n.CreateMint(localnet.MintOptions{Decimals: 6})
	require.NoError(t, err)
	account, _, err := solana.FindAssociatedTokenAddress(owner, mint)
	require.NoError(t, err)
	create := solana.NewInstruction(solana.SPLAssociatedTokenAccountProgramID, solana.AccountMetaSlice{
		solana.Meta(owner).SIGNER().WRITE(), solana.Meta(account).WRITE(), solana.Meta(owner), solana.Meta(mint),
		solana.Meta(solana.SystemProgramID), solana.Meta(solana.TokenProgramID),
	}, nil)
	tx, rent := n.sign([]solana.Instruction{create}), n.Rent(165)

	const calls = "result.value.innerInstructions.0.instructions."
	n.simulate(tx, object{"innerInstructions": true, "accounts": object{"addresses": []any{owner, account, newAddress()}, "encoding": "jsonParsed"}}).has(t, object{
		"result.value.err": nil, "result.value.fee": baseFee, "result.value.postBalances.0": 100*sol - rent - baseFee,
		"result.value.preTokenBalances": "[]", "result.value.postTokenBalances.0.owner": owner,
		"result.value.accounts.0.lamports": 100*sol - rent - baseFee, "result.value.accounts.1.data.parsed.info.mint": mint, "result.value.accounts.2": nil,
		calls + "0.parsed.info.extensionTypes": `["immutableOwner"]`,
		calls + "1.parsed.type":                `"createAccount"`, calls + "1.parsed.info.lamports": rent, calls + "1.stackHeight": 2, calls + "1.data": "absent",
		calls + "3.parsed.type": `"initializeAccount3"`, calls + "3.parsed.info.owner": owner,
	})
	compiled := object{"innerInstructions": true, "innerInstructionsEncoding": "json"}
	n.simulate(tx, compiled).has(t, object{calls + "1.accounts": "[0,1]", calls + "1.parsed": "absent"})
	n.simulate(tx, object{}).has(t, object{"result.value.innerInstructions": nil, "result.value.accounts": nil})
	require.Nil(t, n.Account(account))

	closeIt := solana.NewInstruction(solana.TokenProgramID, solana.AccountMetaSlice{solana.Meta(account).WRITE(), solana.Meta(owner).WRITE(), solana.Meta(owner).SIGNER()}, []byte{9})
	watch := object{"accounts": object{"addresses": []any{account}}}
	n.simulate(n.sign([]solana.Instruction{create, closeIt}), watch).has(t, object{"result.value.accounts.0.lamports": 0, "result.value.postTokenBalances": "[]"})
	n.simulate(n.sign([]solana.Instruction{create, create}), watch).has(t, object{"result.value.accounts": "[null]", "result.value.postBalances.0": 100*sol - baseFee})

	n.SetFaults(localnet.Faults{ParsedInnerOnly: true, OmitFromSimulation: []string{"fee"}})
	n.simulate(tx, compiled).has(t, object{calls + "1.program": `"system"`, "result.value.fee": "absent", "result.value.err": nil})
}

func TestChain_SimulateTransaction_RefusesBadOptions(t *testing.T) {
	t.Parallel()
	n := still(t, localnet.Config{})
	tx, address := n.transfer(newAddress(), sol), newAddress()
	n.simulate(tx, object{"sigVerify": true, "replaceRecentBlockhash": true}).has(t, object{"error.code": -32602})
	n.simulate(tx, object{"accounts": object{"addresses": []any{address, address, address, address}}}).has(t, object{"error.code": -32602})
	n.simulate(tx, object{"accounts": object{"addresses": []any{address}, "encoding": "base58"}}).has(t, object{"error.code": -32602})
	n.simulate(tx, object{"minContextSlot": n.Slot() + 1}).has(t, object{"error.code": -32016, "error.data.contextSlot": n.Slot()})
}

func TestChain_SimulateTransaction_CutsLongLogs(t *testing.T) {
	t.Parallel()
	n := still(t, localnet.Config{})
	instructions := make([]solana.Instruction, 60)
	for i := range instructions {
		instructions[i] = solana.NewInstruction(solana.MemoProgramID, nil, []byte("\"\n\x00"))
	}
	logs := n.simulate(n.sign(instructions), object{}).at("result.value.logs")
	require.Contains(t, logs, `"Log truncated"`)
	require.Less(t, len(logs), 12_000)
}
