package fleet

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"paddock/internal/base/strictjson"
	"paddock/sandbox"
)

// MaxSandboxes is the most that one file may describe.
const MaxSandboxes = 20_000

// Fleet is what a file asks for, with every numbered entry written out.
type Fleet struct {
	Sandboxes []Member
	// Agents are those that the file lists or that a grant names.
	Agents  []string
	Tokens  []sandbox.OwnerTokenSpec
	Budgets []Budget
}

// Member is one sandbox of a fleet. What is nil is left as it is.
type Member struct {
	Name   string
	Labels []string
	Rules  *Rules
	// Grants are by agent name.
	Grants map[string]sandbox.GrantTerms
	// Archived retires the sandbox, whatever else the entry says.
	Archived bool
	// ExitsOnly keeps an active sandbox to exits, and Liquidate sells its tokens.
	ExitsOnly, Liquidate bool
}

// Rules is one rules file, which many members may share.
type Rules struct {
	// Source says where the text came from.
	Source string
	Text   []byte
	parsed *sandbox.Rules
}

type file struct {
	Rules     map[string]json.RawMessage `json:"rules"`
	Agents    []string                   `json:"agents"`
	Sandboxes []entry                    `json:"sandboxes"`
	Tokens    []tokenEntry               `json:"tokens"`
	Budgets   []Budget                   `json:"budgets"`
}

type entry struct {
	Name      string          `json:"name"`
	Count     *int            `json:"count"`
	Labels    []string        `json:"labels"`
	Rules     json.RawMessage `json:"rules"`
	Grants    []grantEntry    `json:"grants"`
	Archived  bool            `json:"archived"`
	ExitsOnly bool            `json:"exitsOnly"`
	Liquidate bool            `json:"liquidate"`
}

type grantEntry struct {
	Agent     string   `json:"agent"`
	Actions   []string `json:"actions"`
	ExpiresAt string   `json:"expiresAt"`
}

type parser struct {
	text     []byte
	file     file
	readFile func(path string) ([]byte, error)
	rules    map[string]*Rules
	agents   map[string]bool
	names    map[string]bool
	fleet    Fleet
}

// Parse reads a fleet file. It gets the rules files that this one names from readFile.
func Parse(text []byte, readFile func(path string) ([]byte, error)) (*Fleet, error) {
	p := parser{text: text, readFile: readFile, rules: map[string]*Rules{}, agents: map[string]bool{}, names: map[string]bool{}}
	if err := strictjson.Decode(text, &p.file); err != nil {
		return nil, err
	}
	if len(p.file.Sandboxes) == 0 && len(p.file.Agents) == 0 && len(p.file.Tokens) == 0 && len(p.file.Budgets) == 0 {
		return nil, errors.New(`sandboxes: the file lists none; write {"sandboxes": [{"name": "trader"}]}`)
	}
	for i, name := range p.file.Agents {
		if _, err := p.agent(name); err != nil {
			return nil, fmt.Errorf("agents[%d]: %w", i, err)
		}
	}
	for i, entry := range p.file.Sandboxes {
		if err := p.entry(fmt.Sprintf("sandboxes[%d]", i), entry); err != nil {
			return nil, fmt.Errorf("sandboxes[%d].%w", i, err)
		}
	}
	for i, entry := range p.file.Tokens {
		if err := p.token(entry); err != nil {
			return nil, fmt.Errorf("tokens[%d].%w", i, err)
		}
	}
	for i, budget := range p.file.Budgets {
		if err := p.budget(budget); err != nil {
			return nil, fmt.Errorf("budgets[%d].%w", i, err)
		}
	}
	return &p.fleet, nil
}

// entry returns errors that start with the key at fault.
func (p *parser) entry(place string, e entry) error {
	count := 1
	if e.Count != nil {
		count = *e.Count
	}
	switch {
	case count < 1 || count > MaxSandboxes-len(p.fleet.Sandboxes):
		return fmt.Errorf("count: it must be at least 1, and a file holds at most %d sandboxes", MaxSandboxes)
	case e.Count == nil && numberMark.MatchString(e.Name):
		return errors.New("count: a name with {n} needs one")
	case count > 1 && !numberMark.MatchString(e.Name):
		return fmt.Errorf("name: with a count, put {n} where the number goes, as in %q", e.Name+"-{n}")
	}
	rules, err := p.rulesOf(place+".rules", e.Rules, true)
	if err != nil {
		return fmt.Errorf("rules: %w", err)
	}
	for n := 1; n <= count; n++ {
		member, err := p.member(e, n)
		if err != nil {
			return err
		}
		member.Rules, member.Archived, member.ExitsOnly, member.Liquidate = rules, e.Archived, e.ExitsOnly, e.Liquidate
		p.fleet.Sandboxes = append(p.fleet.Sandboxes, member)
	}
	return nil
}

func (p *parser) member(e entry, n int) (member Member, err error) {
	if member.Name, err = sandbox.NormalizeName(numbered(e.Name, n)); err != nil {
		return member, fmt.Errorf("name: %w", err)
	}
	if p.names[member.Name] {
		return member, fmt.Errorf("name: %q is listed twice", member.Name)
	}
	p.names[member.Name] = true
	labels := slices.Clone(e.Labels)
	for i, label := range labels {
		labels[i] = numbered(label, n)
	}
	if member.Labels, err = parseLabels(labels); err != nil {
		return member, err
	}
	if e.Grants != nil {
		member.Grants = map[string]sandbox.GrantTerms{}
	}
	for i, grant := range e.Grants {
		if err := p.grant(member.Grants, grant, n); err != nil {
			return member, fmt.Errorf("grants[%d].%w", i, err)
		}
	}
	return member, nil
}

func (p *parser) grant(grants map[string]sandbox.GrantTerms, g grantEntry, n int) error {
	agent, err := p.agent(numbered(g.Agent, n))
	if err != nil {
		return fmt.Errorf("agent: %w", err)
	}
	if _, repeated := grants[agent]; repeated {
		return fmt.Errorf("agent: %q is granted twice", agent)
	}
	if g.Actions == nil {
		return errors.New(`actions: list them, as in ["invoke", "withdraw"], or write [] for an agent that only reads`)
	}
	var terms sandbox.GrantTerms
	if terms.Actions, err = ParseActions(g.Actions); err != nil {
		return fmt.Errorf("actions: %w", err)
	}
	if terms.ExpiresAt, err = parseExpiresAt(g.ExpiresAt); err != nil {
		return err
	}
	grants[agent] = terms
	return nil
}

// parseLabels gives labels sorted and without repeats. It keeps nil apart from an empty list.
func parseLabels(texts []string) (labels []string, err error) {
	labels = slices.Clone(texts)
	for i, text := range texts {
		if labels[i], err = sandbox.NormalizeName(text); err != nil {
			return nil, fmt.Errorf("labels[%d]: %w", i, err)
		}
	}
	slices.Sort(labels)
	return slices.Compact(labels), nil
}

// parseExpiresAt refuses a length of time, which would mean another moment each time that the file is applied.
func parseExpiresAt(text string) (end *time.Time, err error) {
	if text != "" {
		_, ageErr := sandbox.ParseAge(text)
		at, err := sandbox.ParseSince(text, time.Time{})
		if err != nil || ageErr == nil {
			return nil, fmt.Errorf("expiresAt: %.40q is not a time such as 2026-11-12T10:00:00Z or a date such as 2026-11-12", text)
		}
		end = new(at.Truncate(time.Second))
	}
	return end, nil
}

// ParseActions reads the actions of a grant, in any letter case, and sorts them.
func ParseActions(texts []string) ([]string, error) {
	actions := []string{}
	for _, text := range texts {
		switch action := strings.ToLower(strings.TrimSpace(text)); action {
		case sandbox.ActionInvoke, sandbox.ActionWithdraw:
			actions = append(actions, action)
		case sandbox.ActionCall:
			return nil, errors.New("call is not granted by itself: grant invoke, which covers it")
		default:
			return nil, fmt.Errorf("%.40q is not an action: use invoke or withdraw", text)
		}
	}
	slices.Sort(actions)
	return slices.Compact(actions), nil
}

func (p *parser) agent(text string) (string, error) {
	name, err := sandbox.NormalizeName(text)
	if err == nil && !p.agents[name] {
		p.agents[name] = true
		p.fleet.Agents = append(p.fleet.Agents, name)
	}
	return name, err
}

// rulesOf reads rules that are written in place, that name an entry of the file's own rules, or that name a file.
func (p *parser) rulesOf(place string, value json.RawMessage, mayBeNamed bool) (*Rules, error) {
	var name string
	if value == nil || string(value) == "null" {
		return nil, nil
	}
	if json.Unmarshal(value, &name) != nil {
		return p.parseRules(place, value, bytes.Count(p.text[:max(0, bytes.Index(p.text, value))], []byte("\n")))
	}
	name = strings.TrimSpace(name)
	source := name
	shared, isNamed := p.file.Rules[name]
	if isNamed = isNamed && mayBeNamed; isNamed {
		source = "rules." + name
	}
	if rules := p.rules[source]; rules != nil {
		return rules, nil
	}
	if isNamed {
		return p.rulesOf(source, shared, false)
	}
	text, err := p.readFile(name)
	if err != nil {
		return nil, fmt.Errorf("%q is neither a key of the file's rules nor a file that can be read: %w", name, err)
	}
	rules, err := p.parseRules(source, text, 0)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return rules, nil
}

func (p *parser) parseRules(source string, text []byte, linesBefore int) (*Rules, error) {
	parsed, err := sandbox.ParseRules(text)
	if placed, ok := errors.AsType[*strictjson.Error](err); ok {
		placed.Line += linesBefore
	}
	if err != nil {
		return nil, err
	}
	p.rules[source] = &Rules{Source: source, Text: text, parsed: parsed}
	return p.rules[source], nil
}

var numberMark = regexp.MustCompile(`\{[nN]+\}`)

// numbered puts n in place of {n}, padded with zeros to as many digits as the mark has letters.
func numbered(text string, n int) string {
	return numberMark.ReplaceAllStringFunc(text, func(mark string) string { return fmt.Sprintf("%0*d", len(mark)-len("{}"), n) })
}
