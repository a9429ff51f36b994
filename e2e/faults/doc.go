// Package faults breaks the services, their servers and their nodes, and holds the records to the chain's own ledger.
package faults
