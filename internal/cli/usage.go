package cli

import (
	"regexp"
	"strings"

	"github.com/spf13/cobra"
)

// Cobra's own checks fail with untyped errors, known only by their text.
var (
	oneFlagNeeded = regexp.MustCompile(`^at least one of the flags in the group \[(.+)\] is required$`)
	flagsClash    = regexp.MustCompile(`^if any flags in the group \[.+\] are set none of the others can be; \[(.+)\] were all set$`)
	flagsGoAsOne  = regexp.MustCompile(`^if any flags in the group \[(.+)\] are set they must all be set`)
	flagMissing   = regexp.MustCompile(`^required flag\(s\) "(.+)" not set$`)
	argumentCount = regexp.MustCompile(`^(accepts|requires) .*arg\(s\)`)
)

// plainUsage words an error that came before the command's own code as what to type.
func plainUsage(cmd *cobra.Command, err error) error {
	for _, known := range []struct {
		pattern       *regexp.Regexp
		format, joint string
	}{
		{oneFlagNeeded, "give --%s", " or --"},
		{flagsClash, "--%s cannot go together", " and --"},
		{flagsGoAsOne, "--%s go together", " and --"},
		{flagMissing, "give --%s", " and --"},
	} {
		if match := known.pattern.FindStringSubmatch(err.Error()); match != nil {
			return usagef(known.format, strings.Join(strings.Fields(strings.ReplaceAll(match[1], `", "`, " ")), known.joint))
		}
	}
	if argumentCount.MatchString(err.Error()) {
		return usagef("wrong number of arguments; the form is: %s", cmd.UseLine())
	}
	return usageError{err}
}
