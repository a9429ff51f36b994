package sandbox

import (
	"slices"
	"time"
)

// Role says how much a caller may do for an owner. Each role may do all that those before it may.
type Role string

// The roles, from the weakest.
const (
	// RoleViewer reads.
	RoleViewer Role = "viewer"
	// RoleGuardian also pauses, revokes, denies and liquidates, and can undo none of those.
	RoleGuardian Role = "guardian"
	// RoleManager also creates sandboxes and agents, grants, resumes, and withdraws to the owner.
	RoleManager Role = "manager"
	// RoleOwner is a session that the owner's wallet signed in to. No token has it.
	RoleOwner Role = "owner"
)

var rolesByPower = []Role{RoleViewer, RoleGuardian, RoleManager, RoleOwner}

// Covers reports whether the role may do what needs least. An unknown role covers nothing, and nothing covers one.
func (r Role) Covers(least Role) bool {
	needed := slices.Index(rolesByPower, least)
	return needed >= 0 && slices.Index(rolesByPower, r) >= needed
}

// OwnerTokenSpec asks for a token with which someone else acts for the owner.
type OwnerTokenSpec struct {
	// Name is what the owner's log calls whoever uses the token.
	Name string `json:"name"`
	// Role is viewer, guardian or manager.
	Role Role `json:"role"`
	// Labels keeps the token to the sandboxes that have all of them.
	Labels    []string   `json:"labels,omitempty"`
	ExpiresAt *time.Time `json:"expiresAt,omitempty"`
}

// OwnerToken is a token that has not been revoked.
type OwnerToken struct {
	ID string `json:"id"`
	OwnerTokenSpec
	CreatedAt time.Time `json:"createdAt"`
	// Token goes in the Authorization header. It is shown once, when it is made.
	Token string `json:"token,omitempty"`
}
