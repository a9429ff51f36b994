// Package schedule tests that the rules hold whatever happens between a trial and its landing. An adversary holds the
// signed transactions, changes the chain around them, and lands them in any order. Balances alone decide the result.
//
// Read world_test.go for the cast, then the tables in rules_test.go, actions_test.go and moves_test.go, the
// owner's steps in flat_test.go, then the judges in oracle_test.go and sweep_test.go. run_test.go drives the clock.
//
// A seed names one world and fixes its random draws. An action that waits for another is signed on the worker's own
// clock, so a world that is run again can take another course from there.
package schedule
