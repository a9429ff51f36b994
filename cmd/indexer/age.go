package main

import (
	"strings"
	"time"

	"paddock/sandbox"
)

// age is a flag for a length of time that, unlike a Go duration, can be written in days or weeks.
type age time.Duration

func (a *age) Set(text string) error {
	if strings.TrimSpace(text) == "0" {
		*a = 0
		return nil
	}
	length, err := sandbox.ParseAge(text)
	*a = age(length)
	return err
}

func (a *age) String() string {
	if *a == 0 {
		return "0"
	}
	return time.Duration(*a).String()
}

func (*age) Type() string { return "age" }
