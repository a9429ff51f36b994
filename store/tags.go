package store

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"paddock/internal/base/baseline"
	"paddock/internal/base/fastjson"
	"paddock/sandbox"
)

// A tag stands for an agent, a program or a mint by which history finds a record. It is 63 bits of a hash, because
// a record has several and each is stored three times. Tags are stored, so how they are made never changes.
type tag = int64

// everyRecord is the tag that all records have in history_index.
const everyRecord tag = 0

// maxRequestTags bounds the programs, and the mints, that a request is tagged with before anything has checked it.
const maxRequestTags = 8

func hashTag(kind, name string) tag {
	sum := sha256.Sum256([]byte(kind + name))
	return tag(binary.BigEndian.Uint64(sum[:]) >> 1)
}

func agentTag(id uuid.UUID) tag { return hashTag("a", id.String()) }
func mintTag(mint string) tag   { return hashTag("m", mint) }

// programTag is negative for the programs that every action calls. That keeps it out of history_index, where it would
// cost a write and rule out nothing.
func programTag(programID string) tag {
	if isRoutine(programID) {
		return -hashTag("p", programID)
	}
	return hashTag("p", programID)
}

func isRoutine(programID string) bool {
	return programID == memoProgram || programID == computeBudgetProgram
}

var memoProgram, computeBudgetProgram = baseline.Memo.String(), baseline.ComputeBudget.String()

// tagSet is the tags of one record.
type tagSet []tag

func (s *tagSet) add(t tag) {
	if !slices.Contains(*s, t) {
		*s = append(*s, t)
	}
}

// literal spells the set as Postgres reads an array. A batch passes its sets as text, since they differ in length.
func (s tagSet) literal() string {
	return "{" + strings.Join(column(s, func(t tag) string { return strconv.FormatInt(t, 10) }), ",") + "}"
}

// addEffects adds the programs that were called and the mints that moved.
func (s *tagSet) addEffects(effects *sandbox.Effects) {
	for _, program := range effects.Programs {
		if program.ProgramID != "" {
			s.add(programTag(program.ProgramID))
		}
	}
	for _, change := range effects.TokenDeltas {
		s.add(mintTag(change.Mint))
	}
}

// addRequest adds who asked, and the mints that the request names. A trade that is refused or fails moves no token,
// and is found under its coin by these.
func (s *tagSet) addRequest(agentID uuid.UUID, request json.RawMessage) {
	if agentID != uuid.Nil {
		s.add(agentTag(agentID))
	}
	var parsed any
	if fastjson.Unmarshal(request, &parsed) == nil {
		mints := namedMints(nil, "", parsed)
		for _, mint := range mints[:min(len(mints), maxRequestTags)] {
			s.add(mintTag(mint))
		}
	}
}

// namedMints gathers the text under every key such as mint, baseMint or input_mint.
func namedMints(mints []string, key string, value any) []string {
	switch value := value.(type) {
	case string:
		if strings.HasSuffix(strings.ToLower(key), "mint") {
			mints = append(mints, strings.TrimSpace(value))
		}
	case []any:
		for _, item := range value {
			mints = namedMints(mints, key, item)
		}
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			mints = namedMints(mints, name, value[name])
		}
	}
	return mints
}

func (s *tagSet) addRefusal(refusal *sandbox.Refusal) {
	if refusal != nil && refusal.Mint != "" && refusal.Mint != sandbox.SOL {
		s.add(mintTag(refusal.Mint))
	}
}

// mergedTags is SQL for the tags in either of two arrays, of which the second is a literal.
func mergedTags(array, literal string) string {
	return `ARRAY(SELECT DISTINCT unnest(` + array + ` || ` + literal + `::bigint[]))`
}
