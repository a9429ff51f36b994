// Package audit tests the sealed log and reconciliation, by changing a running stack's database behind its back.
package audit
