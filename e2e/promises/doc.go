// Package promises holds the code to what the last release offered. Each test describes one surface of the product,
// and compares it with the description in testdata/release. A break fails, and an addition passes.
package promises
