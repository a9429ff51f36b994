package auditlog

import (
	"errors"
	"fmt"
	"math/bits"

	"golang.org/x/mod/sumdb/tlog"
)

// Tree is a Merkle tree of RFC 6962 that remembers only its right edge: one hash for each bit of its size that is set.
// That is enough to add a leaf and to give the root. The zero value is empty.
type Tree struct {
	size int64
	// edge is by tlog's index of stored hashes.
	edge map[int64]tlog.Hash
}

// ResumeTree makes a tree from what Edge gave.
func ResumeTree(size int64, edge []byte) (*Tree, error) {
	indexes := edgeIndexes(size)
	if len(edge) != len(indexes)*tlog.HashSize {
		return nil, errors.New("the tree's edge does not fit its size")
	}
	t := &Tree{size: size, edge: map[int64]tlog.Hash{}}
	for i, index := range indexes {
		t.edge[index] = tlog.Hash(edge[i*tlog.HashSize:])
	}
	return t, nil
}

func edgeIndexes(size int64) (indexes []int64) {
	for level := range bits.Len64(uint64(size)) {
		if size>>level&1 == 1 {
			indexes = append(indexes, tlog.StoredHashIndex(level, size>>level-1))
		}
	}
	return indexes
}

func (t *Tree) Size() int64 { return t.size }

func (t *Tree) Edge() (edge []byte) {
	for _, index := range edgeIndexes(t.size) {
		hash := t.edge[index]
		edge = append(edge, hash[:]...)
	}
	return edge
}

// ReadHashes implements [tlog.HashReader].
func (t *Tree) ReadHashes(indexes []int64) ([]tlog.Hash, error) {
	hashes := make([]tlog.Hash, len(indexes))
	for i, index := range indexes {
		var known bool
		if hashes[i], known = t.edge[index]; !known {
			return nil, fmt.Errorf("hash %d is not on the tree's edge", index)
		}
	}
	return hashes, nil
}

func (t *Tree) Append(leaf []byte) error {
	added, err := tlog.StoredHashes(t.size, leaf, t)
	if err != nil {
		return err
	}
	edge, first := map[int64]tlog.Hash{}, tlog.StoredHashIndex(0, t.size)
	for _, index := range edgeIndexes(t.size + 1) {
		if edge[index] = t.edge[index]; index >= first {
			edge[index] = added[index-first]
		}
	}
	t.size, t.edge = t.size+1, edge
	return nil
}

// Head gives the tree's size and root.
func (t *Tree) Head() (tlog.Tree, error) {
	root, err := tlog.TreeHash(t.size, t)
	return tlog.Tree{N: t.size, Hash: root}, err
}
