package service

import (
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/require"

	"paddock/jobs"
)

const someAccount = "SysvarC1ock11111111111111111111111111111111"

func readDelivery(t *testing.T, args ...string) (*jobs.Delivery, error) {
	var settings Delivery
	flags := pflag.NewFlagSet("worker", pflag.ContinueOnError)
	settings.Bind(flags)
	require.NoError(t, flags.Parse(args))
	return settings.read()
}

func TestDelivery_Relay_GetsItsOwnPathAndRules(t *testing.T) {
	t.Parallel()
	delivery, err := readDelivery(t, "--sender-url=http://127.0.0.1:1?swqos_only=true", "--sender-tip-accounts= "+someAccount+",")
	require.NoError(t, err)
	require.Nil(t, delivery.MinUnitPrice)
	require.Equal(t, "http://127.0.0.1:1/fast?swqos_only=true", delivery.Relays[0].URL)
	require.True(t, delivery.Relays[0].NeedsPriorityFee)
}

func TestDelivery_Faulty_NamesTheSettingAndNoURL(t *testing.T) {
	t.Parallel()
	const url, accounts = "--jito-url=http://127.0.0.1:1/secret", "--jito-tip-accounts=" + someAccount
	for variable, args := range map[string][]string{
		"A4_MIN_UNIT_PRICE":      {"--min-unit-price=-1"},
		"A4_SEND_URL":            {"--send-url=secret"},
		"A4_SEND_RATE":           {"--send-rate=NaN"},
		"A4_JITO_URL":            {accounts},
		`A4_JITO_TIP\b`:          {url, accounts, "--jito-tip=999"},
		"A4_SENDER_TIP_ACCOUNTS": {"--sender-url=http://127.0.0.1:1/secret"},
		"A4_JITO_TIP_ACCOUNTS":   {url, accounts, "--sender-url=http://127.0.0.1:1", "--sender-tip-accounts=" + someAccount},
	} {
		_, err := readDelivery(t, args...)
		require.Regexp(t, variable, err)
		require.NotContains(t, err.Error(), "secret")
	}
}
