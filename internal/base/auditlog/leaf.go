package auditlog

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"time"
)

// Reason says why a record has an entry.
type Reason byte

const (
	// Written is for a record that Paddock has added, or whose outcome it has changed.
	Written Reason = iota
	// ReadBack is for a record that has come back from a file that retention exported.
	ReadBack
	// Replaced is for a record that a restore or a dropped fork took away.
	Replaced
	// Provisional is Written for a deposit that is only confirmed. Until it is Finalized, a dropped fork may take it away.
	Provisional
	Finalized
)

// HasDigests is false for an entry that only says what became of a record.
func (r Reason) HasDigests() bool { return r != Replaced && r != Finalized }

// Entry seals one record or operation.
type Entry struct {
	ID     ID
	Reason Reason
	Digests
}

// Month counts months of UTC from the year 0. Retention drops records by month.
type Month uint32

func MonthOf(t time.Time) Month {
	year, month, _ := t.UTC().Date()
	return Month(max(year, 0)*12 + int(month) - 1)
}

func (m Month) start() time.Time {
	return time.Date(int(m/12), time.Month(m%12+1), 1, 0, 0, 0, 0, time.UTC)
}

func (m Month) String() string { return m.start().Format("2006-01") }

// Leaf is a batch of one owner's entries, for records that were created in one month.
type Leaf struct {
	SealedAt time.Time
	Month    Month
	Entries  []Entry
}

const (
	leafVersion    = 1
	leafHeaderSize = 1 + 8 + 4
	maxSharedBytes = 15
)

// Encode sorts the entries. Ids begin with their time, so each is stored as what it does not share with the one before.
func (l Leaf) Encode() []byte {
	slices.SortStableFunc(l.Entries, func(a, b Entry) int { return bytes.Compare(a.ID[:], b.ID[:]) })
	data := binary.BigEndian.AppendUint64([]byte{leafVersion}, uint64(l.SealedAt.UnixMicro()))
	data = binary.BigEndian.AppendUint32(data, uint32(l.Month))
	var previous ID
	for _, entry := range l.Entries {
		shared := 0
		for shared < maxSharedBytes && entry.ID[shared] == previous[shared] {
			shared++
		}
		data = append(append(data, byte(entry.Reason)<<4|byte(shared)), entry.ID[shared:]...)
		if entry.Reason.HasDigests() {
			data = append(append(data, entry.Fixed[:]...), entry.Outcome[:]...)
		}
		previous = entry.ID
	}
	return data
}

var errBadLeaf = errors.New("it is not a leaf of a format that this release reads")

func DecodeLeaf(data []byte) (Leaf, error) {
	if len(data) < leafHeaderSize || data[0] != leafVersion {
		return Leaf{}, errBadLeaf
	}
	leaf := Leaf{SealedAt: time.UnixMicro(int64(binary.BigEndian.Uint64(data[1:]))).UTC(), Month: Month(binary.BigEndian.Uint32(data[9:]))}
	var previous ID
	for data = data[leafHeaderSize:]; len(data) > 0; {
		entry := Entry{ID: previous, Reason: Reason(data[0] >> 4)}
		parts := [][]byte{entry.ID[data[0]&maxSharedBytes:], entry.Fixed[:], entry.Outcome[:]}
		if !entry.Reason.HasDigests() {
			parts = parts[:1]
		}
		data = data[1:]
		for _, part := range parts {
			if len(data) < len(part) || entry.Reason > Finalized {
				return Leaf{}, errBadLeaf
			}
			data = data[copy(part, data):]
		}
		leaf.Entries, previous = append(leaf.Entries, entry), entry.ID
	}
	return leaf, nil
}
