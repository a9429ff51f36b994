package rpc

// AtFinalized gives a client of the same endpoints that reads the finalized chain, whatever the configured commitment.
func (c *Client) AtFinalized() *Client {
	finalized := *c
	finalized.finalized = true
	return &finalized
}
