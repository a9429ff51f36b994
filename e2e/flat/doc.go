// Package flat tests the ways to stop and get out: exits only, liquidation and loss limits, on two workers and two APIs.
package flat
