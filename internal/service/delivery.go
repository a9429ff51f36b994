package service

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"

	"github.com/gagliardetto/solana-go"
	"github.com/spf13/pflag"

	"paddock/jobs"
	"paddock/sandbox"
)

// relayKind is what Paddock knows of one relay, from its operator's documentation.
type relayKind struct {
	flag, name string
	// path is where it takes transactions, for a URL that has none.
	path                 string
	leastTip, defaultTip uint64
	defaultRate          float64
	needsPriorityFee     bool
}

var relayKinds = [...]relayKind{
	{flag: "sender", name: "Helius Sender", path: "/fast", leastTip: 5000, defaultTip: 200_000, defaultRate: 50, needsPriorityFee: true},
	{flag: "jito", name: "Jito", path: "/api/v1/transactions", leastTip: 1000, defaultTip: 10_000, defaultRate: 1},
}

// Delivery is the settings that price actions and carry them to a block.
type Delivery struct {
	minUnitPrice, sendURLs string
	sendRate               float64
	relays                 [len(relayKinds)]relaySettings
	sends                  bool
}

type relaySettings struct {
	url, tipAccounts string
	tip              uint64
	rate             float64
}

// BindPrices defines the flags that an API shares with workers, so that its previews cost the same.
func (d *Delivery) BindPrices(flags *pflag.FlagSet) {
	flags.StringVar(&d.minUnitPrice, "min-unit-price", "", "least `micro-lamports` a compute unit that an action offers; 100000 on mainnet and 0 elsewhere if unset")
	for i, kind := range relayKinds {
		flags.StringVar(&d.relays[i].tipAccounts, kind.flag+"-tip-accounts", "", kind.name+"'s tip `addresses`, comma-separated; unset, it is not used")
		flags.Uint64Var(&d.relays[i].tip, kind.flag+"-tip", kind.defaultTip, "`lamports` that an action tips "+kind.name+", where its rules allow that much")
	}
}

// Bind defines a worker's flags: the prices, and where to send.
func (d *Delivery) Bind(flags *pflag.FlagSet) {
	d.BindPrices(flags)
	d.sends = true
	flags.StringVar(&d.sendURLs, "send-url", "", "`URLs` that are used for sendTransaction alone, comma-separated, the preferred one first")
	flags.Float64Var(&d.sendRate, "send-rate", 0, "transactions a second that this worker may send to each send-only URL; 0 is no limit")
	Secret(flags, "send-url")
	for i, kind := range relayKinds {
		flags.StringVar(&d.relays[i].url, kind.flag+"-url", "", kind.name+"'s `URL`")
		flags.Float64Var(&d.relays[i].rate, kind.flag+"-rate", kind.defaultRate, "transactions a second that this worker may send to "+kind.name+"; 0 is no limit")
		Secret(flags, kind.flag+"-url")
	}
}

// Validate checks each setting, by its name.
func (d *Delivery) Validate() error {
	_, err := d.read()
	return err
}

// Deps is the runtime's, with these settings.
func (d *Delivery) Deps(r *Runtime) (deps jobs.Deps, err error) {
	deps = r.Deps()
	deps.Delivery, err = d.read()
	return deps, err
}

func (d *Delivery) read() (*jobs.Delivery, error) {
	delivery := &jobs.Delivery{SendURLs: List(d.sendURLs), SendsPerSecond: d.sendRate}
	problems := []error{checkRate("send-rate", d.sendRate)}
	if d.minUnitPrice != "" {
		price, err := strconv.ParseUint(d.minUnitPrice, 10, 64)
		if delivery.MinUnitPrice = &price; err != nil {
			problems = append(problems, Blame("min-unit-price", fmt.Errorf("%.40q is not a whole number of micro-lamports", d.minUnitPrice)))
		}
	}
	for _, text := range delivery.SendURLs {
		_, err := parseHTTP("send-url", text)
		problems = append(problems, err)
	}
	var taken []solana.PublicKey
	for i, kind := range relayKinds {
		if settings := d.relays[i]; settings.url != "" || settings.tipAccounts != "" {
			relay, err := kind.read(settings, d.sends, taken)
			delivery.Relays, problems, taken = append(delivery.Relays, relay), append(problems, err), append(taken, relay.TipAccounts...)
		}
	}
	return delivery, errors.Join(problems...)
}

// read refuses the accounts that another relay has taken, since the account is what says where signed bytes go.
func (k relayKind) read(settings relaySettings, sends bool, taken []solana.PublicKey) (jobs.Relay, error) {
	relay := jobs.Relay{Name: k.name, TipLamports: sandbox.Amount(settings.tip), SendsPerSecond: settings.rate, NeedsPriorityFee: k.needsPriorityFee}
	for i, text := range List(settings.tipAccounts) {
		account, err := solana.PublicKeyFromBase58(text)
		if err != nil || slices.Contains(taken, account) {
			return relay, Blame(k.flag+"-tip-accounts", fmt.Errorf("entry %d is not an address, or is another relay's too", i+1))
		}
		relay.TipAccounts = append(relay.TipAccounts, account)
	}
	switch {
	case len(relay.TipAccounts) == 0:
		return relay, Blame(k.flag+"-tip-accounts", fmt.Errorf("list the tip accounts that %s publishes", k.name))
	case settings.tip < k.leastTip:
		return relay, Blame(k.flag+"-tip", fmt.Errorf("%s takes no tip below %d lamports", k.name, k.leastTip))
	case !sends:
		return relay, nil
	}
	address, err := parseHTTP(k.flag+"-url", settings.url)
	if err != nil {
		return relay, err
	}
	if address.Path == "" || address.Path == "/" {
		address.Path = k.path
	}
	relay.URL = address.String()
	return relay, checkRate(k.flag+"-rate", settings.rate)
}

// parseHTTP does not quote the URL, which can hold a key.
func parseHTTP(flag, text string) (*url.URL, error) {
	address, err := url.Parse(text)
	if err != nil || (address.Scheme != "http" && address.Scheme != "https") || address.Hostname() == "" {
		return nil, Blame(flag, errors.New("give a URL of the form https://host or http://host"))
	}
	return address, nil
}

func checkRate(flag string, perSecond float64) error {
	const most = 1_000_000
	if perSecond >= 0 && perSecond <= most {
		return nil
	}
	return Blame(flag, fmt.Errorf("must be from 0 (no limit) to %d, not %v", most, perSecond))
}
