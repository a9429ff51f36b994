// Package auditlog is the format of an owner's sealed log, and its verification. It does no I/O of its own.
//
// A record has facts. A leaf holds the digests of a batch of records' facts. The leaves form a Merkle tree, and a
// checkpoint is a worker's signature of its size and root. Logs outlive releases, so none of these formats changes.
package auditlog

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/google/uuid"
)

// AuditFacts is what the log vouches for about one record or one owner's operation. An empty value counts as absent,
// so a later release can add a fact that old records lack.
type AuditFacts struct {
	ID      string            `json:"id" doc:"A record's UUID, or the number of an entry in the owner's log."`
	Fixed   map[string]string `json:"fixed" doc:"Who asked for what, the verdict and the signature. These never change."`
	Outcome map[string]string `json:"outcome,omitempty" doc:"What became of it. A late reading, a dropped fork or a backfill changes these."`
	Hidden  bool              `json:"hidden,omitempty" doc:"The record is stored, and history does not list it."`
}

// ID is a record's UUID. For an operation it is its number, after eight zero bytes, which no UUID of a known version has.
type ID [16]byte

func OperationID(number int64) (id ID) {
	binary.BigEndian.PutUint64(id[8:], uint64(number))
	return id
}

func ParseID(text string) (ID, error) {
	if id, err := uuid.Parse(text); err == nil {
		return ID(id), nil
	}
	number, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return ID{}, fmt.Errorf("%.60q is not the id of a record or of an operation", text)
	}
	return OperationID(number), nil
}

// Operation gives the number of an operation's id.
func (id ID) Operation() (number int64, is bool) {
	return int64(binary.BigEndian.Uint64(id[8:])), [8]byte(id[:8]) == [8]byte{}
}

func (id ID) String() string {
	if number, is := id.Operation(); is {
		return strconv.FormatInt(number, 10)
	}
	return uuid.UUID(id).String()
}

// Digests are cut short, since they are most of what sealing stores. Each covers the record's id, so a forger has one
// target and not millions: 2^96 hashes for the fixed facts, and 2^64 for an outcome, which the chain vouches for too.
type Digests struct {
	Fixed   [12]byte
	Outcome [8]byte
}

// Digests hashes the facts under their id.
func (f AuditFacts) Digests() (d Digests) {
	fixed, outcome := digest("fixed", f.ID, f.Fixed), digest("outcome", f.ID, f.Outcome)
	copy(d.Fixed[:], fixed[:])
	copy(d.Outcome[:], outcome[:])
	return d
}

func digest(part, id string, facts map[string]string) [sha256.Size]byte {
	text := appendSized(appendSized(make([]byte, 0, 1024), part), id)
	for _, name := range slices.Sorted(maps.Keys(facts)) {
		if value := facts[name]; value != "" {
			text = appendSized(appendSized(text, name), value)
		}
	}
	return sha256.Sum256(text)
}

func appendSized(text []byte, value string) []byte {
	return append(binary.AppendUvarint(text, uint64(len(value))), value...)
}
