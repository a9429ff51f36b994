// Package operations tests Paddock as an operator meets it: start-up, health, logs, Prometheus and deploy/.
package operations
