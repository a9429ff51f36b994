package service

import (
	"context"
	"errors"
	"strings"
	"unicode"

	"github.com/gagliardetto/solana-go"
	"github.com/spf13/pflag"

	"paddock/chain"
	"paddock/internal/base/lighthouse"
	"paddock/jobs"
)

// jupiterSettings are the same for every service, since all share one rate: workers trade, APIs quote, indexers value.
type jupiterSettings jobs.Jupiter

func (j *jupiterSettings) bind(flags *pflag.FlagSet) {
	flags.StringVar(&j.URL, "jupiter-url", "", "base `URL` of Jupiter's swap API; unset, Jupiter is not used")
	flags.StringVar(&j.Key, "jupiter-key", "", "`key` for Jupiter's API")
	flags.Float64Var(&j.RequestsPerSecond, "jupiter-rate", 0.5, "requests a second that all processes together may make of Jupiter's API; 0 is no limit")
	Secret(flags, "jupiter-url", "jupiter-key")
}

// read gives nil if Jupiter is not used.
func (j *jupiterSettings) read() (*jobs.Jupiter, error) {
	switch {
	case j.URL == "" && j.Key == "":
		return nil, nil
	case strings.ContainsFunc(j.Key, func(r rune) bool { return r > unicode.MaxASCII || !unicode.IsPrint(r) }):
		return nil, Blame("jupiter-key", errors.New("it has a character that no key has"))
	}
	address, err := parseHTTP("jupiter-url", j.URL)
	if err != nil {
		return nil, err
	}
	// Jupiter's documentation shows the URL with the endpoint's name.
	address.Path = strings.TrimSuffix(strings.TrimSuffix(address.Path, "/"), "/build")
	return &jobs.Jupiter{URL: address.String(), Key: j.Key, RequestsPerSecond: j.RequestsPerSecond}, checkRate("jupiter-rate", j.RequestsPerSecond)
}

// LighthouseFlaws looks at the program on which rules that enable Jupiter rest by default.
func LighthouseFlaws(ctx context.Context, node chain.AccountReader) []Flaw {
	// An upgradeable program names its data account after a tag, and that has an optional authority after a tag and a slot.
	const dataAddressAt, hasAuthorityAt = 4, 12
	ctx, cancel := context.WithTimeout(ctx, flawTimeout)
	defer cancel()
	program, _, err := node.Accounts(ctx, 0, lighthouse.ID)
	switch {
	case err != nil:
		return nil
	case program[0] == nil || !program[0].Executable:
		return []Flaw{{
			flag: "jupiter-url", problem: "the chain has no Lighthouse program, so rules with assertOnChain refuse every action of an agent",
			remedy: "deploy it, or have owners set assertOnChain to false",
		}}
	case program[0].Owner != solana.BPFLoaderUpgradeableProgramID || len(program[0].Data) < dataAddressAt+solana.PublicKeyLength:
		return nil
	}
	data, _, err := node.Accounts(ctx, 0, solana.PublicKey(program[0].Data[dataAddressAt:]))
	if err != nil || data[0] == nil || len(data[0].Data) <= hasAuthorityAt || data[0].Data[hasAuthorityAt] == 0 {
		return nil
	}
	return []Flaw{{
		flag: "jupiter-url", problem: "the chain's Lighthouse program can be upgraded, and it is given each wallet's signature under assertOnChain",
		remedy: "find out who has its upgrade authority",
	}}
}
