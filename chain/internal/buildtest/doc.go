// Package buildtest holds the builder's tests, which share one local chain with Pump.fun's real programs.
package buildtest
