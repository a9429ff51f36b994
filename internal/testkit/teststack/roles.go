package teststack

import (
	"crypto/rand"
	"testing"

	"github.com/stretchr/testify/require"

	"paddock/client"
	"paddock/sandbox"
)

// As makes a token with a role, and gives a client that holds nothing else. The token's name starts with the role.
func (o *Owner) As(t testing.TB, role sandbox.Role, labels ...string) *client.Owner {
	t.Helper()
	token, err := o.CreateToken(Context(t), sandbox.OwnerTokenSpec{Name: string(role) + "-" + rand.Text()[:6], Role: role, Labels: labels})
	require.NoError(t, err)
	holder, err := client.ResumeOwner(o.apiURL, token.Token, nil)
	require.NoError(t, err)
	return holder
}
