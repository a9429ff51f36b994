package rulestext

import (
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/mod/sumdb/tlog"

	"paddock/sandbox"
)

func leaf(member sandbox.RulesSetMember) tlog.Hash {
	return tlog.RecordHash(fmt.Appendf(nil, "%s %s %d", member.ID, member.Wallet, member.Revision))
}

// Prove puts the members in order of id, and gives each one's proof. With a tree in place of one hash of the list,
// a worker checks a sandbox without reading the others, and no agent learns their addresses.
func Prove(members []sandbox.RulesSetMember) ([]sandbox.RulesSetProof, error) {
	if len(members) == 0 || len(members) > sandbox.MaxRulesSet {
		return nil, fmt.Errorf("one signature covers 1 to %d sandboxes, and there are %d", sandbox.MaxRulesSet, len(members))
	}
	slices.SortFunc(members, func(a, b sandbox.RulesSetMember) int { return strings.Compare(a.ID, b.ID) })
	var tree hashes
	for i, member := range members {
		if i > 0 && member.ID == members[i-1].ID {
			return nil, fmt.Errorf("the sandbox %.40q is listed twice", member.ID)
		}
		added, err := tlog.StoredHashesForRecordHash(int64(i), leaf(member), tree)
		if err != nil {
			return nil, err
		}
		tree = append(tree, added...)
	}
	root, err := tlog.TreeHash(int64(len(members)), tree)
	if err != nil {
		return nil, err
	}
	proofs := make([]sandbox.RulesSetProof, len(members))
	for i := range members {
		path, err := tlog.ProveRecord(int64(len(members)), int64(i), tree)
		if err != nil {
			return nil, err
		}
		proofs[i] = sandbox.RulesSetProof{Count: len(members), Root: hex.EncodeToString(root[:]), Index: i, Path: []string{}}
		for _, hash := range path {
			proofs[i].Path = append(proofs[i].Path, hex.EncodeToString(hash[:]))
		}
	}
	return proofs, nil
}

type hashes []tlog.Hash

// ReadHashes lets tlog read a tree that is held in memory.
func (h hashes) ReadHashes(indexes []int64) ([]tlog.Hash, error) {
	read := make([]tlog.Hash, len(indexes))
	for i, index := range indexes {
		read[i] = h[index]
	}
	return read, nil
}

func proves(proof sandbox.RulesSetProof, member sandbox.RulesSetMember) bool {
	var parsed []tlog.Hash
	for _, text := range append([]string{proof.Root}, proof.Path...) {
		hash, err := hex.DecodeString(text)
		if err != nil || len(hash) != tlog.HashSize {
			return false
		}
		parsed = append(parsed, tlog.Hash(hash))
	}
	return member.Revision >= 1 && proof.Count <= sandbox.MaxRulesSet &&
		tlog.CheckRecord(parsed[1:], int64(proof.Count), parsed[0], int64(proof.Index), leaf(member)) == nil
}
