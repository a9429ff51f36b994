package idl_test

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"paddock/chain/internal/idl"
	"paddock/internal/testkit/testenv"
)

// appendRandom writes a valid value of a type, with none of the code under test.
func appendRandom(data []byte, t *idl.Type, random *rand.Rand) []byte {
	count := t.Len
	switch t.Kind {
	case idl.Bool:
		return append(data, byte(random.IntN(2)))
	case idl.Float:
		return append(data, make([]byte, t.Len)...)
	case idl.String, idl.Bytes:
		text := []string{"", "a", "é\n\""}[random.IntN(3)]
		return append(binary.LittleEndian.AppendUint32(data, uint32(len(text))), text...)
	case idl.Struct:
		return appendFields(data, t.Fields, random)
	case idl.Enum:
		tag := random.IntN(len(t.Variants))
		return appendFields(append(data, byte(tag)), t.Variants[tag].Fields, random)
	case idl.Option:
		count = random.IntN(2)
		data = append(data, byte(count))
	case idl.Vec:
		count = random.IntN(3)
		data = binary.LittleEndian.AppendUint32(data, uint32(count))
	case idl.PublicKey:
		count = 32
	}
	for range count {
		if t.Elem != nil {
			data = appendRandom(data, t.Elem, random)
		} else {
			data = append(data, []byte{0, 0x7f, 0x80, 0xff, byte(random.Uint32())}[random.IntN(5)])
		}
	}
	return data
}

func appendFields(data []byte, fields []idl.Field, random *rand.Rand) []byte {
	for _, field := range fields {
		data = appendRandom(data, field.Type, random)
	}
	return data
}

// checkRoundTrips also cuts each value short, which must lose fields and never invent one.
func checkRoundTrips(t *testing.T, patterns ...string) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, pattern := range patterns {
		files, err := filepath.Glob(pattern)
		require.NoError(t, err)
		require.NotEmpty(t, files)
		for _, file := range files {
			program := load(t, file)
			layouts := slices.Concat(program.Accounts, program.Events)
			for _, instruction := range program.Instructions {
				layouts = append(layouts, &instruction.Layout, &instruction.Layout, &instruction.Layout)
			}
			for _, layout := range layouts {
				data := appendFields(slices.Clone(layout.Discriminator), layout.Fields, random)
				decoded := layout.Decode(data)
				require.Empty(t, decoded.Problem(), "%s %s", file, layout.Name)
				require.Equal(t, data, encodeDecoded(t, layout, decoded), "%s %s", file, layout.Name)
				if length := len(data) - len(layout.Discriminator); length > 0 {
					cut := layout.Decode(data[:len(data)-1-random.IntN(length)])
					require.NotEmpty(t, cut.Missing)
					require.Len(t, cut.Fields, len(layout.Fields)-len(cut.Missing))
					require.Subset(t, decoded.Fields, cut.Fields)
				}
			}
		}
	}
}

func encodeDecoded(t *testing.T, layout *idl.Layout, decoded idl.Decoded) []byte {
	text, err := json.Marshal(decoded.Fields)
	require.NoError(t, err)
	var values map[string]json.RawMessage
	require.NoError(t, json.Unmarshal(text, &values))
	data, err := layout.Encode(values)
	require.NoError(t, err, layout.Name)
	return data
}

func TestLayout_RoundTrip_BuiltIns(t *testing.T) {
	t.Parallel()
	checkRoundTrips(t, "../venues/*/programs/*/idl.json", "../decodeonly/*.json")
}

func TestLayout_RoundTrip_Corpus(t *testing.T) {
	t.Parallel()
	checkRoundTrips(t, filepath.Join(testenv.Corpus(t), "idls", "*.json"), filepath.Join(testenv.Corpus(t), "idls", "older", "*.json"))
}

func TestLayout_Decode_MainnetAccounts(t *testing.T) {
	t.Parallel()
	const (
		usdc          = "EPjFWdd5AufqSSqeM2qN1xzybapC8G4wEGGkZwyTDt1v"
		kamino, pump  = "venues/kamino/programs/kamino/idl.json", "venues/pump/programs/pump/idl.json"
		meteora, orca = "decodeonly/LBUZKhRxPF3XUpBCjp4YzTKgLccjZhTSDM9YuVaPwxo.json", "decodeonly/whirLbMiicVdio4qvUfM5KAg6Ct8VwpYzGff3uctyCc.json"
	)
	for _, c := range []struct{ dump, program, name, path, value, firstMissing string }{
		{"kamino_reserve_usdc", kamino, "Reserve", "liquidity.mintPubkey", usdc, ""},
		{"kamino_obligation_usdc", kamino, "Obligation", "deposits.0.depositedAmount", "163105714338", ""},
		{"meteora_dlmm_lb_pair", meteora, "LbPair", "activeId", "-1054", ""},
		{"whirlpool_pool", orca, "Whirlpool", "sqrtPrice", "1304381782533278221200000", ""},
		{"whirlpool_position", orca, "Position", "tickLowerIndex", "-21264", ""},
		{"pump_bonding_curve_49b", pump, "BondingCurve", "tokenTotalSupply", "1000000000000000", "creator"},
		{"pump_bonding_curve_151b_2026", pump, "BondingCurve", "tokenTotalSupply", "1000000000000000", "postCompleteBaseOut"},
		{"pump_global_2025", pump, "Global", "initialVirtualSolReserves", "30000000000", "reservedFeeRecipient"},
	} {
		text, err := os.ReadFile(filepath.Join(testenv.Corpus(t), "accounts", c.dump+".json"))
		require.NoError(t, err)
		var dump struct{ Account struct{ Data []string } }
		require.NoError(t, json.Unmarshal(text, &dump))
		data, err := base64.StdEncoding.DecodeString(dump.Account.Data[0])
		require.NoError(t, err)

		layout, ok := load(t, "../"+c.program).MatchAccount(data)
		require.True(t, ok, c.dump)
		require.Equal(t, c.name, layout.Name)
		raw, kind, ok := layout.Bytes(data, c.path)
		require.True(t, ok, c.dump)
		value, err := kind.Decode(raw)
		require.NoError(t, err)
		assert.Equal(t, c.value, value, c.dump)
		if decoded := layout.Decode(data); c.firstMissing != "" {
			assert.Equal(t, c.firstMissing, decoded.Missing[0], c.dump)
		} else {
			require.Equal(t, data, encodeDecoded(t, layout, decoded), c.dump)
		}
	}
}
