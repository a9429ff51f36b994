// Package dumps tests on-chain assertions and Jupiter's routes. Neither program is in any package, so the tests that
// run them take their binaries from the folder that PADDOCK_DUMPS names, and skip without it. See `make test-dumps`.
// The others use a chain that lacks both.
package dumps
