// Package e2e tests the built binaries from outside, as a user runs them. It has only tests.
package e2e
