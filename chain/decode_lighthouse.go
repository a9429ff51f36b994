package chain

import (
	"sync"

	"paddock/chain/internal/idl"
)

// lighthouseIDL names the calls that carry a sandbox's assertions. Their arguments are in a form that no IDL describes.
// A list of assertions fails with 6400 plus the index of the one that did not hold.
var lighthouseIDL = sync.OnceValues(func() (*idl.IDL, error) {
	return idl.Parse([]byte(`{
		"metadata": {"name": "Lighthouse", "spec": "0.1.0"},
		"instructions": [
			{"name": "memory_write", "discriminator": [0], "accounts": [], "args": []},
			{"name": "memory_close", "discriminator": [1], "accounts": [], "args": []},
			{"name": "assert_account_data", "discriminator": [2], "accounts": [], "args": []},
			{"name": "assert_account_data_multi", "discriminator": [3], "accounts": [], "args": []},
			{"name": "assert_account_delta", "discriminator": [4], "accounts": [], "args": []},
			{"name": "assert_account_info", "discriminator": [5], "accounts": [], "args": []},
			{"name": "assert_account_info_multi", "discriminator": [6], "accounts": [], "args": []},
			{"name": "assert_token_account", "discriminator": [9], "accounts": [], "args": []},
			{"name": "assert_token_account_multi", "discriminator": [10], "accounts": [], "args": []}
		],
		"errors": [
			{"code": 6001, "name": "AssertionFailed"}, {"code": 6005, "name": "RangeOutOfBounds"}, {"code": 6011, "name": "AccountNotInitialized"},
			{"code": 6400, "name": "AssertionFailed"}, {"code": 6401, "name": "AssertionFailed"}, {"code": 6402, "name": "AssertionFailed"},
			{"code": 6403, "name": "AssertionFailed"}, {"code": 6404, "name": "AssertionFailed"}, {"code": 6405, "name": "AssertionFailed"}
		]
	}`))
})
