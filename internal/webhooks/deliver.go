package webhooks

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/hibiken/asynq"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"paddock/internal/base/database"
	"paddock/internal/base/version"
	"paddock/internal/wording"
	"paddock/sandbox"
	"paddock/store"
)

// Payload is the body of a delivery.
type Payload struct {
	Type      string    `json:"type"`
	Timestamp time.Time `json:"timestamp"`
	Data      Data      `json:"data"`
}

// Data says what happened, and to which sandbox.
type Data struct {
	SandboxID     string `json:"sandboxId"`
	SandboxName   string `json:"sandboxName"`
	WalletAddress string `json:"walletAddress"`
	// Action is the record as it stands at the time of delivery.
	Action *sandbox.Record `json:"action,omitempty"`
	// Reason says why a sandbox was paused.
	Reason string `json:"reason,omitempty"`
	// BalanceLamports is that of a wallet that is low, and Limit one that is nearly used, as they were found.
	BalanceLamports *sandbox.Amount      `json:"balanceLamports,omitempty"`
	Limit           *sandbox.LimitStatus `json:"limit,omitempty"`
}

// errNoDeposit is for an external record that brought nothing in, or whose fork has been dropped.
var errNoDeposit = errors.New("not a deposit")

// handle never fails its task: what it leaves unconcluded comes due again when the lease ends.
func (s *Service) handle(ctx context.Context, task *asynq.Task) error {
	var claim store.DeliveryClaim
	err := json.Unmarshal(task.Payload(), &claim)
	if err == nil {
		err = s.deliver(ctx, claim)
	}
	if err != nil && !errors.Is(err, store.ErrNotFound) && ctx.Err() == nil {
		s.deps.Logger.WarnContext(ctx, "webhook delivery left for later", "delivery", claim.ID, "error", err)
	}
	return nil
}

func (s *Service) deliver(ctx context.Context, claim store.DeliveryClaim) error {
	delivery, err := s.deps.Store.ClaimedDelivery(ctx, claim)
	if err != nil {
		return err
	}
	body, err := s.payload(ctx, delivery)
	if errors.Is(err, errNoDeposit) {
		_, err = database.Of(s.deps.Store).Exec(ctx, `DELETE FROM webhook_deliveries WHERE id = $1`, claim.ID)
		return err
	}
	if err != nil {
		return err
	}
	outcome, result := store.DeliveryOutcome{DeliveryClaim: claim}, "delivered"
	if err := s.post(ctx, delivery, body); err != nil {
		if ctx.Err() != nil {
			return err
		}
		outcome.Error, result = describeFailure(err), "failed"
		if delivery.Failures < len(s.config.Backoff) {
			wait := s.config.Backoff[delivery.Failures]
			outcome.RetryIn, result = wait+rand.N(wait/10+1), "retried"
		} else {
			s.deps.Logger.WarnContext(ctx, "webhook delivery given up", "delivery", claim.ID, "sandbox", delivery.SandboxID, "error", outcome.Error)
		}
	}
	s.deps.Metrics.Webhook(result)
	_, err = s.outcomes.Do(context.WithoutCancel(ctx), outcome)
	return err
}

func (s *Service) payload(ctx context.Context, delivery store.Delivery) ([]byte, error) {
	data := Data{SandboxID: delivery.SandboxID.String(), SandboxName: delivery.SandboxName, WalletAddress: delivery.Wallet, Reason: delivery.Reason}
	if delivery.ActionID.Valid {
		records, err := s.deps.Store.Records(ctx, []uuid.UUID{delivery.ActionID.UUID}, false)
		if err != nil {
			return nil, err
		}
		if record, ok := records[delivery.ActionID.UUID]; ok {
			data.Action = &record
		}
	}
	if delivery.Event == EventDepositReceived && (data.Action == nil || !wording.IsDeposit(data.Action)) {
		return nil, errNoDeposit
	}
	if delivery.Detail != "" {
		if err := json.Unmarshal([]byte(delivery.Detail), &data); err != nil {
			return nil, err
		}
	}
	return json.Marshal(Payload{Type: delivery.Event, Timestamp: delivery.CreatedAt, Data: data})
}

func (s *Service) post(ctx context.Context, delivery store.Delivery, body []byte) error {
	signer, err := standardwebhooks.NewWebhook(delivery.Secret)
	if err != nil {
		return err
	}
	id, now := "msg_"+delivery.ID.String(), time.Now()
	signature, err := signer.Sign(id, now, body)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, delivery.URL, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "Paddock/"+version.String())
	request.Header.Set(standardwebhooks.HeaderWebhookID, id)
	request.Header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	request.Header.Set(standardwebhooks.HeaderWebhookSignature, signature)
	response, err := s.http.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, 4<<10) // A short answer read to its end frees the connection for the next.
	if response.StatusCode < http.StatusOK || response.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("the receiver answered HTTP %d", response.StatusCode)
	}
	return nil
}

// describeFailure leaves out the URL, which may hold a secret, and the addresses of the operator's own network.
func describeFailure(err error) string {
	if errors.Is(err, ErrPrivateAddress) {
		return ErrPrivateAddress.Error()
	}
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return "the host name does not resolve"
	}
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		if wrapped.Timeout() {
			return fmt.Sprintf("the receiver did not answer within %s", deliveryTimeout)
		}
		err = wrapped.Err
	}
	if wrapped, ok := errors.AsType[*net.OpError](err); ok {
		err = wrapped.Err
	}
	return strings.ToValidUTF8(strings.ReplaceAll(fmt.Sprintf("%.200s", err), "\x00", ""), "")
}
