// Package approvals tests approvals and shared budgets from request to chain, on several workers.
package approvals
