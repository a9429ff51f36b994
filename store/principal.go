package store

import "github.com/google/uuid"

// Principal says who acts. The zero value is nobody, who may do nothing.
type Principal struct {
	kind    principalKind
	agentID uuid.UUID
}

type principalKind uint8

const (
	nobody principalKind = iota
	anAgent
	theOwner
)

// AsOwner is the owner of the sandbox that is acted on. Whoever calls it has checked that.
func AsOwner() Principal { return Principal{kind: theOwner} }

// AsAgent is one agent. A nil id gives nobody.
func AsAgent(id uuid.UUID) Principal {
	if id == uuid.Nil {
		return Principal{}
	}
	return Principal{kind: anAgent, agentID: id}
}

// IsOwner reports whether the owner acts.
func (p Principal) IsOwner() bool { return p.kind == theOwner }

// Agent gives the agent's id, if an agent acts.
func (p Principal) Agent() (id uuid.UUID, isAgent bool) { return p.agentID, p.kind == anAgent }

// principalOf reads a row's agent column, which is null where the owner acts.
func principalOf(agentID uuid.NullUUID) Principal {
	if !agentID.Valid {
		return AsOwner()
	}
	return AsAgent(agentID.UUID)
}
