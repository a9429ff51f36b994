// Package bill counts the RPC calls that the three services make, as real processes with their default settings.
package bill
