// Package sdk tests the Python and TypeScript clients against the real stack, installed by path as a user would.
package sdk
