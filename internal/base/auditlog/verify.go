package auditlog

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"paddock/sandbox"
)

const (
	sealPoll = 250 * time.Millisecond
	// maxRounds bounds how often a record that keeps changing is read again.
	maxRounds = 4
)

// verifier is one verification. Traffic goes on meanwhile, so a record that disagrees with the log is at first only
// a suspect. It is a finding once the workers have sealed all that was written before, and it still disagrees.
type verifier struct {
	reading
	pin      sandbox.AuditPin
	patience time.Duration
	result   sandbox.Verification
	suspects map[ID][]stored
	// behind means that the workers did not seal in time.
	behind bool
	// restoredAt is when the owner's log last says, since the pin, that a backup was restored.
	restoredAt string
}

// Verify holds an owner's records and operations against their log, and the log against the pin, which may be empty.
// It waits for the workers to seal what is new, for as long as patience each time.
func Verify(ctx context.Context, source Source, owner string, pin sandbox.AuditPin, patience time.Duration) (*sandbox.Verification, error) {
	v := &verifier{reading: reading{source: source, ids: map[ID]*sealed{}}, pin: pin, patience: patience, suspects: map[ID][]stored{}}
	v.result = sandbox.Verification{Findings: []sandbox.Finding{}, Corrected: []string{}, Notes: []string{}, Pin: pin}
	if pin.Checkpoint != "" {
		var err error
		if v.pinned, err = OpenCheckpoint(pin.Checkpoint, pin.Key, owner); err != nil {
			return nil, fmt.Errorf("the pinned checkpoint cannot be used: %w", err)
		}
	}
	for _, step := range []func(context.Context) error{v.catchUp, v.listAll, v.settleSuspects} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	v.last.Owner = owner // The checkpoint must name the owner whom the caller means, whatever the server says.
	if err := v.checkSoundness(); err != nil {
		return nil, err
	}
	v.conclude()
	v.addNotes()
	return &v.result, nil
}

func (v *verifier) listAll(ctx context.Context) error {
	for cursor, first := "", true; first || cursor != ""; first = false {
		page, next, err := v.source.List(ctx, cursor)
		if err != nil {
			return err
		}
		for _, facts := range page {
			if err := v.meet(facts); err != nil {
				return err
			}
		}
		cursor = next
	}
	for id, s := range v.ids {
		if !s.listed && v.judge(id, nil) != nil {
			v.suspects[id] = nil
		}
	}
	return nil
}

func (v *verifier) meet(facts AuditFacts) error {
	id, err := ParseID(facts.ID)
	if err != nil {
		return err
	}
	if _, isOperation := id.Operation(); isOperation {
		v.result.Operations++
	} else {
		v.result.Records++
	}
	if at, _ := time.Parse(time.RFC3339Nano, facts.Fixed["createdAt"]); facts.Fixed["actor"] == "restore" && at.After(v.pin.PinnedAt) {
		v.restoredAt = clock(at)
	}
	if s := v.ids[id]; s != nil {
		s.listed = true
	}
	if row := storedOf(facts); v.judge(id, []stored{row}) != nil {
		v.suspects[id] = append(v.suspects[id], row)
	}
	return nil
}

// settleSuspects ends once the suspects are as they were before the workers last caught up.
func (v *verifier) settleSuspects(ctx context.Context) error {
	for round := 1; len(v.suspects) > 0; round++ {
		if err := v.awaitSeals(ctx); err != nil {
			return err
		}
		maps.DeleteFunc(v.suspects, func(id ID, rows []stored) bool { return v.judge(id, rows) == nil })
		if round == maxRounds {
			break
		}
		if changed, err := v.lookAgain(ctx); err != nil || !changed {
			return err
		}
	}
	return nil
}

// awaitSeals reads the log until it has all that was written before the call.
func (v *verifier) awaitSeals(ctx context.Context) error {
	var asOf time.Time
	giveUp := time.Now()
	if !v.behind { // Workers that were too slow once are not waited for again.
		giveUp = giveUp.Add(v.patience)
	}
	for {
		if err := v.catchUp(ctx); err != nil {
			return err
		}
		if asOf.IsZero() {
			asOf = v.last.Now
		}
		if v.behind = v.last.WaitingSince != nil && !v.last.WaitingSince.After(asOf); !v.behind || time.Now().After(giveUp) {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(sealPoll):
		}
	}
}

func (v *verifier) lookAgain(ctx context.Context) (changed bool, err error) {
	ids := slices.DeleteFunc(slices.Collect(maps.Keys(v.suspects)), v.mayBeWaiting)
	for chunk := range slices.Chunk(ids, MaxLookup) {
		texts := make([]string, len(chunk))
		for i, id := range chunk {
			texts[i] = id.String()
		}
		found, err := v.source.Look(ctx, texts)
		if err != nil {
			return false, err
		}
		rows := map[string][]stored{}
		for _, facts := range found {
			rows[facts.ID] = append(rows[facts.ID], storedOf(facts))
		}
		for i, id := range chunk {
			changed = changed || !slices.Equal(v.suspects[id], rows[texts[i]])
			v.suspects[id] = rows[texts[i]]
		}
	}
	return changed, nil
}

// mayBeWaiting holds, while the workers are behind, for a new record or a new outcome: neither can be told from a forged one.
func (v *verifier) mayBeWaiting(id ID) bool {
	s, rows := v.ids[id], v.suspects[id]
	return v.behind && (s == nil || len(rows) == 1 && rows[0].Fixed == s.Fixed && rows[0].Outcome != s.Outcome)
}

// conclude turns the suspects and the state of the log into findings, and moves the pin as far as is safe.
func (v *verifier) conclude() {
	ofLog := v.againstPin(v.pin, v.restoredAt)
	if v.damage != "" {
		ofLog = append(ofLog, sandbox.Finding{Kind: "damaged", Detail: v.damage})
	}
	moved := v.pin
	if v.last.Checkpoint != "" || len(ofLog) > 0 {
		moved.Key, moved.Checkpoint, moved.PinnedAt = v.last.Key, v.last.Checkpoint, v.last.Now
	}
	if len(ofLog) == 0 {
		v.result.Pin = moved
	}
	v.result.Findings = append(v.result.Findings, ofLog...)

	wasAccepted, waiting, passedOver := map[string]bool{}, 0, 0
	for _, accepted := range v.pin.Accepted {
		wasAccepted[accepted] = true
	}
	moved.Accepted = slices.Clone(moved.Accepted)
	for _, id := range slices.SortedFunc(maps.Keys(v.suspects), func(a, b ID) int { return bytes.Compare(a[:], b[:]) }) {
		found := v.judge(id, v.suspects[id])
		switch mark := fingerprint(id, found.Kind, v.suspects[id]); {
		case wasAccepted[mark]:
			passedOver++
		case v.mayBeWaiting(id):
			waiting++
		default:
			v.result.Findings, moved.Accepted = append(v.result.Findings, *found), append(moved.Accepted, mark)
		}
	}
	if passedOver > 0 {
		v.notef("Findings that were accepted earlier, and are left out: %d.", passedOver)
	}
	if waiting > 0 {
		v.result.Findings = append(v.result.Findings, sandbox.Finding{Kind: "unsealed", Detail: fmt.Sprintf(
			"Writes have waited to be sealed since %s, so %d cannot be checked. No worker runs, or one is still sealing after an upgrade, or the log is damaged.",
			clock(*v.last.WaitingSince), waiting)})
	}
	if v.damage == "" && !v.behind {
		v.result.AcceptingPin = &moved
	}
}

func (v *verifier) addNotes() {
	retired := map[string]int{}
	for id, s := range v.ids {
		if s.corrected {
			v.result.Corrected = append(v.result.Corrected, id.String())
		}
		if file := v.retiredTo(id, s); file != "" && !s.listed && s.firstAt != 0 {
			retired[fmt.Sprintf("%s to %s", s.month, file)]++
		}
	}
	slices.Sort(v.result.Corrected)
	for _, moved := range slices.Sorted(maps.Keys(retired)) {
		v.notef("Retention has moved %s. Records that are not checked until the operator reads that file back: %d.", moved, retired[moved])
	}
	if v.pin.Checkpoint == "" && !v.began.IsZero() {
		v.notef("No checkpoint was pinned, so a log that was cut short or made afresh would pass. This one began at %s.", clock(v.began))
	}
}

func (v *verifier) notef(format string, args ...any) {
	v.result.Notes = append(v.result.Notes, fmt.Sprintf(format, args...))
}
