package dev

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/gagliardetto/solana-go"

	"paddock/chain/rpc"
	"paddock/internal/service"
)

const airdropTimeout = time.Minute

// TopUp airdrops what an address lacks of this balance, and waits until it is confirmed.
func (s *Stack) TopUp(ctx context.Context, address solana.PublicKey, lamports uint64) error {
	ctx, cancel := context.WithTimeout(ctx, airdropTimeout)
	defer cancel()
	urls := service.List(s.RPCURL)
	node, err := rpc.New(rpc.Config{URLs: urls})
	if err != nil {
		return err
	}
	defer node.Close()

	for asked := false; ; asked = true {
		accounts, _, err := node.Accounts(ctx, 0, address)
		if err != nil {
			return err
		}
		var balance uint64
		if accounts[0] != nil {
			balance = accounts[0].Lamports
		}
		if balance >= lamports {
			return nil
		}
		if !asked {
			if err := requestAirdrop(ctx, urls[0], address, lamports-balance); err != nil {
				return fmt.Errorf("requestAirdrop: %w", err)
			}
		}
		time.Sleep(25 * time.Millisecond)
	}
}

func requestAirdrop(ctx context.Context, rpcURL string, address solana.PublicKey, lamports uint64) error {
	body := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"requestAirdrop","params":["%s",%d]}`, address, lamports)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, rpcURL, strings.NewReader(body))
	if err != nil {
		return withoutURL(err)
	}
	request.Header.Set("Content-Type", "application/json")
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return withoutURL(err)
	}
	defer response.Body.Close()

	var reply struct {
		Result string
		Error  struct{ Message string }
	}
	if err := json.NewDecoder(response.Body).Decode(&reply); err != nil {
		return fmt.Errorf("the node answered %s", response.Status)
	}
	if reply.Result == "" {
		return fmt.Errorf("the node refused: %.200q", reply.Error.Message)
	}
	return nil
}

// withoutURL drops the URL that net/http puts in its errors, since it may hold a secret.
func withoutURL(err error) error {
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		return withURL.Err
	}
	return err
}
