package auditlog

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"paddock/sandbox"
)

// stored is as much of a record or an operation as it takes to judge it and name it.
type stored struct {
	Digests
	what, sandboxID, signature string
	// underWay is set for an action without an outcome, which a sealed one becomes when its fork is dropped.
	underWay, hidden bool
}

func storedOf(facts AuditFacts) stored {
	status := facts.Outcome["status"]
	what := strings.TrimSpace(status + " " + cmp.Or(facts.Fixed["action"], facts.Fixed["operation"]))
	return stored{
		Digests: facts.Digests(), what: fmt.Sprintf("%q of %s", what, facts.Fixed["createdAt"]),
		sandboxID: facts.Fixed["sandboxId"], signature: facts.Fixed["signature"],
		underWay: status == string(sandbox.StatusSent), hidden: facts.Hidden,
	}
}

const (
	kindEdited   = "edited"
	kindRemoved  = "removed"
	kindInserted = "inserted"
	kindReplaced = "replaced"
)

// judge holds what the database has under an id, which may be nothing or even several rows, against the log.
// It gives nil if they agree.
func (r *reading) judge(id ID, rows []stored) *sandbox.Finding {
	s := r.ids[id]
	if s != nil && s.firstAt == 0 {
		s = nil
	}
	if len(rows) == 0 {
		switch {
		case s == nil || r.retiredTo(id, s) != "":
			return nil
		case s.replaced && s.provisional && !s.finalized:
			return nil
		case s.replaced:
			return finding(id, stored{}, kindReplaced, "The log says that a restore replaced it with the action that it found on chain.")
		}
		return finding(id, stored{}, kindRemoved, "It was sealed at "+s.when()+", and is gone.")
	}
	for _, row := range rows {
		if kind, detail := s.against(row); kind != "" {
			return finding(id, row, kind, row.what+": "+detail)
		}
	}
	return nil
}

func (s *sealed) against(row stored) (kind, detail string) {
	switch {
	case s == nil && row.underWay:
		return "", ""
	case s == nil:
		return kindInserted, "Paddock never sealed it."
	case s.fromFile:
		return kindInserted, "it was read back from an exported file at " + s.when() + ", and had never been sealed before."
	case row.Fixed != s.Fixed && s.replaced:
		return kindReplaced, "the log says that a restore replaced its refusal with the landing that it found on chain."
	case row.Fixed != s.Fixed:
		return kindEdited, "who asked, the request, the verdict or the signature is not as sealed at " + s.when() + "."
	case row.underWay:
		return "", ""
	case row.Outcome != s.Outcome:
		return kindEdited, "its status, slot, fee or amounts are not as sealed."
	case row.hidden:
		return kindRemoved, "it is still stored, but history no longer lists it."
	}
	return "", ""
}

func (s *sealed) when() string { return clock(time.UnixMicro(s.firstAt)) }

func finding(id ID, row stored, kind, detail string) *sandbox.Finding {
	found := &sandbox.Finding{Kind: kind, SandboxID: row.sandboxID, Signature: row.signature, Detail: detail}
	if _, isOperation := id.Operation(); isOperation {
		found.OperationID = id.String()
	} else {
		found.RecordID = id.String()
	}
	return found
}

// fingerprint stands for a finding in a pin. It covers the rows, so a record that is edited once more shows again.
func fingerprint(id ID, kind string, rows []stored) string {
	text := kind + " " + id.String()
	for _, row := range rows {
		text += fmt.Sprintf(" %x%x", row.Fixed, row.Outcome)
	}
	return text
}
