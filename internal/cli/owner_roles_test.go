package cli_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

const cappedRules = `{"version": 3, "programs": [], "limits": {"perActionLamports": "250000000"}}`

// holding is the shell of someone who has a token and no keypair.
func (s shell) holding(token string) shell {
	return s.with("A4_OWNER_KEYPAIR", "").with("A4_OWNER_TOKEN", token)
}

func (s shell) as(name, flags string) shell {
	s.t.Helper()
	return s.holding(asJSON[sandbox.OwnerToken](s, 0, "owner token create "+name+" "+flags).Token)
}

func (s shell) read(name string) string {
	text, err := os.ReadFile(filepath.Join(s.dir, name))
	require.NoError(s.t, err)
	return string(text)
}

func TestOwnerToken_EachRoleDoesItsPartAndExits77OnTheRest(t *testing.T) {
	t.Parallel()
	stack := sharedStack(t)
	box := stack.NewSandbox(t, teststack.BaselineRules, teststack.SOL)
	sh := ownerShell(t, stack, box.Owner).with("A4_SANDBOX", box.Name)
	sh.write("rules.json", cappedRules)
	sh.write("fleet.json", `{"sandboxes": [{"name": "half-made", "rules": "rules.json"}]}`)
	roles := []shell{sh.as("the-auditors-of-2027", "--role Viewer"), sh.as("on-call", "--role guardian --expires 1h"), sh.as("the-desks-own-manager", "--role manager")}
	const viewer, guardian, manager, owner = 0, 1, 2, 3
	for _, command := range []struct {
		least int
		line  string
	}{
		{viewer, "owner list"}, {viewer, "sandbox status"}, {viewer, "owner history"}, {viewer, "owner rules sign rules.json --dry-run"},
		{guardian, "owner pause"}, {guardian, "owner revoke " + box.AgentName},
		{manager, "owner resume"}, {manager, "owner grant " + box.AgentName + " --actions invoke"}, {manager, "owner withdraw --lamports 1000"},
		{manager, "owner create second"}, {manager, "owner agent create second"},
		{owner, "owner rules sign rules.json"}, {owner, "owner apply fleet.json"}, {owner, "owner label other"}, {owner, "owner archive second"},
		{owner, "owner token create mine --role viewer"}, {owner, "owner token revoke on-call"}, {owner, "owner budget set all --sol 1 --window 1h"},
		{owner, "owner fund --sol 0.1"}, {owner, "owner approve " + box.ID},
	} {
		for role, holder := range roles {
			if role < command.least {
				holder.fails(77, command.line)
			} else {
				holder.ok(command.line)
			}
		}
	}
	assert.NotContains(t, sh.ok("owner list"), "half-made")
	log := sh.ok("owner log")
	assert.Regexp(t, `on-call +sandbox.pause`, log)
	assert.Regexp(t, `the-desks-own-manager +sandbox.withdraw`, log)

	assert.Regexp(t, `on-call +guardian`, sh.ok("owner token list"))
	assert.NotContains(t, sh.ok("owner token list --json"), "a4t_")
	sh.fails(1, "owner token create On-Call --role viewer")
	sh.fails(2, "owner token create boss --role owner")
	sh.ok("owner token revoke on-call")
	roles[guardian].fails(77, "owner list")
}

// coldOwner gives a shell that never has the keypair, signed in through one that never has the network.
func coldOwner(t *testing.T, stack *teststack.Stack, owner *teststack.Owner) (online shell, sign func(file string) string) {
	offline := ownerShell(t, stack, owner).with("A4_API_URL", "not a URL")
	sign = func(file string) string { return strings.TrimSpace(offline.ok("owner sign-message " + file)) }
	online = offline.with("A4_API_URL", stack.APIURL).with("A4_OWNER_KEYPAIR", "")
	online.ok("owner sign-in " + owner.Address.String() + " --message-out sign-in.bin --envelope")
	return online.holding(asJSON[sandbox.Session](online, 0, "owner sign-in sign-in.bin --signature "+sign("sign-in.bin")).Token), sign
}

func TestOwnerRulesSign_OnAnotherMachine(t *testing.T) {
	t.Parallel()
	stack := sharedStack(t)
	owner := stack.NewOwner(t)
	first, second := owner.NewSandbox(t, "", teststack.SOL), owner.NewSandbox(t, teststack.BaselineRules, teststack.SOL)
	sh, sign := coldOwner(t, stack, owner)
	sh.write("rules.json", cappedRules)
	assert.Contains(t, sh.fails(77, "owner rules sign rules.json --all"), "--message-out")

	sh.ok("owner rules sign rules.json --all --show-limits --message-out message.txt")
	message := sh.read("message.txt")
	assert.Contains(t, message, "\nSandboxes: 2\n")
	assert.Contains(t, message, "limits.perActionLamports: 0.25 SOL")
	sh.write("message.txt", "\ufeff"+strings.ReplaceAll(message, "\n", "\r\n")+"\r\n")
	sh.write("signature.txt", sign("message.txt")+"\r\n")
	assert.Contains(t, sh.fails(1, "owner rules sign rules.json --all --signature signature.txt"), "same flags")
	assert.Equal(t, 2, strings.Count(sh.ok("owner rules sign rules.json --all --show-limits --signature signature.txt"), "signed and in force"))
	for _, box := range []*teststack.Sandbox{first, second} {
		box.Refused(t, teststack.Transfer(owner.Address, teststack.SOL/2), sandbox.CodeLimitPerAction)
	}

	// For one sandbox the text is the released one.
	sh.write("rules.json", teststack.BaselineRules)
	draft, err := first.Owned.DraftRules(t.Context(), []byte(teststack.BaselineRules))
	require.NoError(t, err)
	assert.Equal(t, draft.Message, sh.ok("owner rules sign rules.json --message-out - --sandbox "+first.Name))

	hot := ownerShell(t, stack, owner)
	hot.piping(teststack.BaselineRules).ok("owner rules sign - --all --one-signature")
	assert.Equal(t, 2, asJSON[sandbox.SignedRules](hot, 0, "owner rules get --sandbox "+first.Name).Set.Count)
}

func TestOwnerApply_ColdOwnerTokensAndArchive(t *testing.T) {
	t.Parallel()
	stack := sharedStack(t)
	sh, sign := coldOwner(t, stack, stack.NewOwner(t))
	sh.write("rules.json", cappedRules)
	file := `{"tokens": [{"name": "Desk", "role": "manager", "labels": ["bots"]}], "sandboxes": [
		{"name": "bot-{n}", "count": 3, "labels": ["bots"], "rules": "rules.json", "grants": [{"agent": "trader-{n}", "actions": ["invoke"]}]},
		{"name": "plain", "rules": {"version": 3}, "grants": [{"agent": "trader-1", "actions": []}]}]}`
	sh.write("fleet.json", file)
	assert.Contains(t, sh.ok("owner apply fleet.json --message-out message.txt"), "Created 3 sandboxes")
	stdout, _ := sh.exits(1, "owner apply fleet.json --signature "+sign("message.txt"))
	assert.Regexp(t, `plain +failed: its rules need a signature of their own`, stdout)
	assert.NotContains(t, sh.ok("owner grants"), "plain")
	sh.ok("owner apply fleet.json --message-out message.txt")
	sh.ok("owner apply fleet.json --signature " + sign("message.txt"))
	assert.Contains(t, sh.ok("owner apply fleet.json"), "Nothing to do")

	desk := func() shell {
		var keys struct{ Tokens map[string]string }
		require.NoError(t, json.Unmarshal([]byte(sh.read("fleet.keys.json")), &keys))
		return sh.holding(keys.Tokens["desk"])
	}
	manager := desk()
	assert.Len(t, asJSON[summaries](manager, 0, "owner list").Items, 3)
	sh.write("desk.json", `{"sandboxes": [{"name": "bot-4", "labels": ["new"]}]}`)
	manager.ok("owner apply desk.json")
	assert.Contains(t, manager.ok("owner apply desk.json"), "Nothing to do")

	sh.ok("owner archive bot-2")
	sh.ok("owner archive --agent trader-3")
	assert.Contains(t, sh.ok("owner apply fleet.json"), "archived, and left so: bot-2, trader-3\nNothing to do")
	sh.write("fleet.json", strings.NewReplacer(`"plain",`, `"plain", "archived": true,`, "manager", "viewer").Replace(file))
	sh.ok("owner apply fleet.json")
	assert.Contains(t, sh.ok("owner apply fleet.json"), "Nothing to do")
	assert.Len(t, asJSON[summaries](sh, 0, "owner list --archived").Items, 2)
	assert.Contains(t, sh.ok("owner agent list --archived"), "trader-3")
	manager.fails(77, "owner list")
	desk().fails(77, "owner pause --all")
	assert.Contains(t, sh.ok("owner archive --undo bot-2"), "back, and paused")
}
